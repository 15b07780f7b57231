#include <algorithm>
#include <map>
#include <set>

#include <gtest/gtest.h>

#include "projections/tasks/commands/reopen.h"
#include "tests/projections/tasks/fleet.h"
#include "tests/simulation/dice.h"

namespace donelog::testing {
namespace {

// Random fan-outs, endings, outcomes, acknowledgements and kills against a model of who is owed what. It
// shares no code with the rules.

constexpr Duration kRemind = 60min;
constexpr std::array kNames{"pickup", "lead", "manager", "person"};
// Team dev's endings go to the lead, after 20 minutes to the manager, and after 30 more to the person.
const std::vector<Collector> kCollectors{{"pickup", {}, "person", 40min},
                                         {"lead", {"dev"}, "manager", 20min},
                                         {"manager", {}, "person", 30min},
                                         {"person"}};

struct ModelEnding {
  std::string task;
  std::string team;
  std::string group;  // Of a success that has yet to be tried.
  Time opened;
  bool is_open = true;
  std::set<std::string> deliveries;  // As `key_of` gives them, of the wakes that went out or may have.
  std::optional<Time> woken;
};

struct ModelTask {
  std::string team;
  std::string group;
  bool is_unended = false;
  bool is_done = false;
};

std::string key_of(const std::string& collector, Round round) {
  return collector + std::to_string(static_cast<int>(round));
}

class CollectorsModel {
 public:
  explicit CollectorsModel(std::uint64_t seed) : dice_(seed) {}

  void step() {
    const std::string task = "t" + std::to_string(dice_.below(6));
    const auto roll = dice_.below(100);
    if (roll < 15) return start(task);
    if (roll < 40) return finish(task, dice_.one_in(3) ? TaskState::kFailed : TaskState::kDone);
    if (roll < 48) return acknowledge();
    if (roll < 53) return reopen();
    if (roll < 68) return fleet_.disk.clock.advance(dice_.below(25) * 1min);
    if (roll < 74) return roll == 68 ? fleet_.restart() : fleet_.restart_service();
    if (roll < 76) return fleet_->maintain();
    const bool works = dice_.one_in(2);  // Compilers differ in the order of a call's arguments.
    pass(dice_.pick(kNames), works);
  }

  void pile_up(int endings) {
    for (int i = 0; i < endings; ++i) {
      start("t0");
      finish("t0", i % 3 == 0 ? TaskState::kDone : TaskState::kFailed);
    }
  }

  std::size_t sent(Round round) const { return sent_.at(static_cast<std::size_t>(round)); }

 private:
  Time now() const { return fleet_.disk.clock.now(); }

  void start(const std::string& id) {
    ModelTask& task = tasks_[id];
    const Start start{.task = id,
                      .team = dice_.pick(std::array{"", "dev", "ops"}),
                      .group = dice_.pick(std::array{"", "", "g1", "g2"})};
    fleet_->start(start);
    if (!start.team.empty()) task.team = start.team;
    if (!start.group.empty() || task.is_done) task.group = start.group;
    task.is_unended = true;
    task.is_done = false;
  }

  void finish(const std::string& id, TaskState state) {
    ModelTask& task = tasks_[id];
    const Position position = fleet_.finish(id, state, std::to_string(endings_.size())).position;
    task.is_unended = false;
    task.is_done = state == TaskState::kDone;
    endings_[position] = {id, task.team, task.is_done ? task.group : "", now()};
  }

  std::pair<const Position, ModelEnding>& any_ending() {
    return *std::next(endings_.begin(), static_cast<std::ptrdiff_t>(dice_.below(endings_.size())));
  }

  void acknowledge() {
    if (endings_.empty()) return;
    auto& [position, ending] = any_ending();
    fleet_->acknowledge({.tasks = {{.task = ending.task, .only = {position}}}});
    ending.is_open = false;
  }

  void reopen() {
    if (endings_.empty()) return;
    const auto& [position, ending] = any_ending();
    const Position root = roots_.try_emplace(position, position).first->second;
    const auto is_its_debt = [&](const auto& each) {
      return each.second == root && endings_.at(each.first).is_open;
    };
    const bool is_open = std::ranges::any_of(roots_, is_its_debt);
    const OpenAgain again = fleet_->execute(Reopen{.task = ending.task, .position = position});
    ASSERT_EQ(again.duplicate, is_open);
    if (is_open) return;
    endings_[again.position] = {ending.task, ending.team, "", now()};
    roots_[again.position] = root;
  }

  static std::string own_collector(const ModelEnding& ending) {
    return ending.team == "dev" ? "lead" : "pickup";
  }

  bool is_released(const ModelEnding& ending) const {
    const auto is_missing = [&](const auto& each) {
      return each.second.is_unended && each.second.group == ending.group;
    };
    const auto has_waited = [&](const auto& each) {
      const ModelEnding& other = each.second;
      return other.is_open && other.group == ending.group && own_collector(other) == own_collector(ending) &&
             other.opened + kRemind <= now();
    };
    return ending.group.empty() || std::ranges::none_of(tasks_, is_missing) ||
           std::ranges::any_of(endings_, has_waited);
  }

  bool is_due(const ModelEnding& ending, const std::string& collector, Round round) const {
    if (!ending.is_open || ending.deliveries.contains(key_of(collector, round))) return false;
    if (round == Round::kFirst) return collector == own_collector(ending) && is_released(ending);
    if (round == Round::kReminder)
      return collector == own_collector(ending) && ending.woken && *ending.woken + kRemind <= now();
    const Duration open_for = now() - ending.opened - (ending.group.empty() ? 0min : kRemind);
    if (collector == "manager") return ending.team == "dev" && open_for >= 20min;
    return collector == "person" && open_for >= (ending.team == "dev" ? 50min : 40min);
  }

  // A task's backlog is read in order, so a wake that is due after a time can wait for an earlier ending's.
  bool may_wait(Position position, const std::string& collector, Round round) const {
    const ModelEnding& ending = endings_.at(position);
    const auto is_beside = [&](const auto& each) {
      return each.second.is_open && each.second.task == ending.task;
    };
    const auto is_ahead = [&](const auto& each) {
      const auto& [its_position, other] = each;
      return is_beside(each) && its_position < position && other.team == ending.team &&
             other.opened > ending.opened && !other.deliveries.contains(key_of(collector, round)) &&
             !is_due(other, collector, round);
    };
    return round != Round::kFirst && std::ranges::count_if(endings_, is_beside) > 20 &&
           std::ranges::any_of(endings_, is_ahead);
  }

  // Each wake carries only what is due. If the sender works, nothing that is due is left.
  void pass(const std::string& collector, bool works) {
    fleet_.disk.clock.advance(1s);  // Past any backoff.
    const WakePolicy policy{.batch = 2,
                            .wakes_per_hour = 0,
                            .remind = kRemind,
                            .collector = collector,
                            .collectors = kCollectors};
    for (int rounds = 0; rounds < (works ? 20 : 1); ++rounds) {
      std::set<std::pair<Position, Round>> due;
      for (const auto& [position, ending] : endings_) {
        for (const Round round : {Round::kFirst, Round::kReminder, Round::kEscalation}) {
          if (is_due(ending, collector, round) || failed_.contains({position, key_of(collector, round)}))
            due.emplace(position, round);
        }
      }
      std::erase_if(due, [&](const auto& each) { return !endings_.at(each.first).is_open; });
      const DueWakes plan = fleet_->due(policy);
      const auto waits = [&](const auto& each) { return may_wait(each.first, collector, each.second); };
      if (plan.due.empty() && std::ranges::all_of(due, waits)) return;
      ASSERT_EQ(plan.due.empty(), due.empty()) << collector << " is due " << due.size();
      for (const Wake& planned : plan.due) ASSERT_NO_FATAL_FAILURE(send(planned, policy, due, works));
    }
    ASSERT_FALSE(works) << "the wakes never end";
  }

  void send(const Wake& planned, const WakePolicy& policy, std::set<std::pair<Position, Round>>& due,
            bool works) {
    const Wake wake = fleet_->begin({.wake = planned, .policy = policy});
    if (wake.tasks.empty()) return;
    ASSERT_EQ(wake.collector, policy.collector);
    if (dice_.one_in(4)) fleet_.restart_service();
    const Outcome outcome =
        works ? Outcome::kSent
              : dice_.pick(std::array{Outcome::kFailed, Outcome::kFailed, Outcome::kUncertain});
    fleet_->report({.wake = wake.id, .outcome = outcome, .retry_in = 1s, .parked = dice_.one_in(3)});
    const std::string key = key_of(wake.collector, wake.round());
    for (const WakeEnding& carried : wake.endings) {
      ASSERT_EQ(due.erase({carried.position, wake.round()}), 1U)
          << key << " got " << carried.task << '@' << number(carried.position);
      ModelEnding& ending = endings_.at(carried.position);
      ASSERT_EQ(carried.team, ending.team);
      if (wake.round() == Round::kFirst && !std::exchange(ending.group, "").empty()) ending.opened = now();
      if (outcome == Outcome::kFailed) {
        failed_.emplace(carried.position, key);
        continue;
      }
      failed_.erase({carried.position, key});
      ending.deliveries.insert(key);
      if (wake.round() == Round::kFirst) ending.woken = now();
    }
    if (outcome == Outcome::kSent) ++sent_.at(static_cast<std::size_t>(wake.round()));
  }

  simulation::Dice dice_;
  Fleet fleet_;
  std::map<std::string, ModelTask> tasks_;
  std::map<Position, ModelEnding> endings_;
  std::map<Position, Position> roots_;                 // The ending that each reopens, or itself.
  std::set<std::pair<Position, std::string>> failed_;  // Tries that are owed again.
  std::array<std::size_t, 3> sent_{};
};

TEST(Collectors, FollowASimpleModel) {
  const std::uint64_t first = seed_or(1);
  for (std::uint64_t seed = first; seed < first + 8; ++seed) {
    CollectorsModel model(seed);
    if (seed % 4 == 0) model.pile_up(60);  // Most of these are in the task's backlog.
    for (int step = 0; step < 300; ++step)
      ASSERT_NO_FATAL_FAILURE(model.step()) << "seed " << seed << ", step " << step;
    for (const Round round : {Round::kFirst, Round::kReminder, Round::kEscalation})
      EXPECT_GT(model.sent(round), 0U) << "seed " << seed;
  }
}

}  // namespace
}  // namespace donelog::testing
