#include "tests/simulation/pickup.h"

#include "projections/wakes/runner/runner.h"
#include "tests/projections/wakes/relayed_wakes.h"

namespace donelog::simulation {
namespace {

struct RunnerDied {};

// All that the runner touches: the owner, as if over the socket, and a stand-in for the way to the collector.
class Surroundings final : public testing::RelayedWakes, public Sender {
 public:
  Surroundings(World& world, bool is_sender_down)
      : world_(world), power_cuts_(world.tally.power_cuts), is_sender_down_(is_sender_down) {}

  Sent send(const Wake& wake, const std::string& /*prompt*/, const Keys& /*keys*/) override {
    reach("before a send");
    static constexpr std::array kOutcomes{Outcome::kSent, Outcome::kSent, Outcome::kFailed, Outcome::kFailed,
                                          Outcome::kUncertain};
    Outcome outcome = world_.is_calm() ? Outcome::kSent : world_.dice.pick(kOutcomes);
    if (is_sender_down_) outcome = Outcome::kFailed;
    if (outcome == Outcome::kSent || (outcome == Outcome::kUncertain && world_.dice.one_in(2))) {
      world_.ledger.reached_collector(wake);
      ++world_.tally.wakes;
      if (wake.escalation) ++world_.tally.escalations;
      if (wake.replaces.size() > 1) ++world_.tally.merges;
      if (world_.dice.one_in(4)) collect(wake);
    }
    reach("after a send");
    return {.outcome = outcome, .detail = "scripted"};
  }

  std::optional<Sent> find(const std::string& wake, const Keys& /*keys*/) override {
    if (!world_.ledger.has_reached_collector(wake) || world_.dice.one_in(2)) return std::nullopt;
    return Sent{.outcome = Outcome::kSent, .detail = "it was found"};
  }

 private:
  void relay(const std::function<void(Wakes&)>& call) override {
    reach("before a call");
    const bool answered = world_.ask([&](Owner& owner) { call(owner.tasks); });
    if (!reach("after a call") || !answered) throw Error(Code::kUnavailable, "the owner did not answer");
  }

  // Returns whether the owner is still the same.
  bool reach(std::string_view step) {
    world_.machine.note("runner", step);
    const std::uint64_t roll = world_.is_calm() ? UINT64_MAX : world_.dice.below(40);
    if (roll == 0) world_.crash(Fault::kKill);
    if (roll == 1) world_.crash(Fault::kPowerCut);
    if (roll == 2 || roll == 3) world_.plan_fault(3);
    if (roll == 4) ++world_.tally.runner_kills;
    if (roll == 4 || world_.tally.power_cuts > power_cuts_) throw RunnerDied{};
    return roll != 0;
  }

  // A collector so quick that it is done before the outcome is recorded.
  void collect(const Wake& wake) {
    for (const WakeEnding& ending : wake.endings) world_.ledger.collected(ending.task, ending.position);
    world_.ask([&](Owner& owner) { owner.tasks.acknowledge({.wake = wake.id}); });
  }

  World& world_;
  std::uint64_t power_cuts_;
  bool is_sender_down_;
};

}  // namespace

WakePolicy policy_of(const std::string& collector) {
  return {.batch = 2,
          .collector = collector,
          .collectors = {{"pickup", {}, "person", 30min}, {"lead", {"dev"}, "person", 10min}, {"person"}},
          .gather = collector == "lead" ? 1s : 0s};
}

void run_pickup(World& world, const std::string& collector, bool is_sender_down) {
  Surroundings surroundings(world, is_sender_down);
  const PickupSettings settings{.store = world.folder.path(),
                                .enable_file = world.folder / "pickup.enabled",
                                .policy = policy_of(collector),
                                .retries = 1};
  Runner runner(surroundings, surroundings, settings, [](std::span<const Verdict> /*verdicts*/) {});
  try {
    runner.pass({}, [&](const Error& /*error*/) { return !world.dice.one_in(6); });
  } catch (const RunnerDied&) {
    world.check();
  } catch (const Error& error) {
    if (error.code() != Code::kUnavailable) throw;
  }
}

}  // namespace donelog::simulation
