#include "tests/simulation/simulation.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "projections/care/retention.h"
#include "projections/tasks/commands/reopen.h"
#include "projections/tasks/views/erasure.h"
#include "tests/engine/store/test_store.h"
#include "tests/simulation/pickup.h"
#include "tests/simulation/world.h"

namespace donelog::simulation {
namespace {

// Each check reads the whole log, so many short runs reach more crashes than one long one.
constexpr int kSteps = 50;
constexpr Duration kYear = 365 * 24h;

// The owner's clients, which take turns at random.
class Clients {
 public:
  explicit Clients(World& world) : world_(world), dice_(world.dice), ledger_(world.ledger) {}

  void step() {
    struct Action {
      std::string_view name;
      std::uint64_t weight;
      std::uint64_t operations;  // About how many it makes on files.
      void (Clients::*run)();
    };
    static constexpr std::array<Action, 18> kActions{{
        {"append", 10, 5, &Clients::append},
        {"reopen", 3, 4, &Clients::reopen},
        {"start", 4, 4, &Clients::start},
        {"finish", 7, 4, &Clients::finish},
        {"crowd", 6, 8, &Clients::crowd},
        {"repeat", 5, 4, &Clients::repeat},
        {"collect", 4, 4, &Clients::collect},
        {"pickup", 12, 10, &Clients::pickup},
        {"outage", 3, 30, &Clients::outage},
        {"watch", 13, 8, &Clients::watch},
        {"retry", 3, 2, &Clients::retry_parked},
        {"maintain", 4, 4, &Clients::maintain},
        {"jobs", 8, 20, &Clients::run_jobs},
        {"clock", 9, 4, &Clients::step_clock},
        {"rebuild", 2, 150, &Clients::rebuild},
        {"redact", 2, 80, &Clients::redact},
        {"archive", 3, 80, &Clients::archive},
        {"leave", 2, 2, &Clients::replace_owner},
    }};
    const Action* action = kActions.data();
    for (std::uint64_t roll = dice_.below(100); roll >= action->weight; ++action) roll -= action->weight;
    world_.machine.note("STEP", action->name);
    if (dice_.one_in(3)) world_.plan_fault(action->operations);
    const std::uint64_t refusals = world_.tally.refusals;
    (this->*action->run)();
    if (world_.tally.refusals > refusals) world_.check();
    if (dice_.one_in(20)) world_.crash(dice_.one_in(3) ? Fault::kKill : Fault::kPowerCut);
  }

  // One task fails again and again, and nobody acknowledges it.
  void pile_up(int endings) {
    for (int i = 0; i < endings; ++i) {
      const Finish finish{
          .id = next_id(), .task = "task-0", .state = TaskState::kFailed, .reason = random_hex(16)};
      ledger_.offered(finish.id, finish.reason);
      world_.insist([&](Owner& owner) { owner.tasks.finish(finish); });
    }
  }

  // Once the faults end, all that is owed is done unaided.
  void settle() {
    world_.calm();
    if (is_ahead_) return_clock();
    for (const auto& request : requests_) world_.insist(request);
    for (bool is_idle = false; !is_idle;) {
      world_.clock.advance(3h);
      for (const char* collector : kCollectors) run_pickup(world_, collector);
      world_.insist([&](Owner& owner) {
        is_idle =
            owner.tasks.summary().unsent == 0 && std::ranges::all_of(kCollectors, [&](const char* collector) {
              const DueWakes plan = owner.tasks.due(policy_of(collector));
              return plan.due.empty() && !plan.next;
            });
      });
      require(++rounds_ < 20, "an ending or its reminder is never sent");
    }
    world_.check();
    ledger_.check_escalated();
    open_cursor();
    for (std::uint64_t lag = 1; lag > 0;) {
      world_.clock.advance(3h);
      watch();
      world_.insist([&](Owner& owner) { lag = owner.cursors.list().at(0).lag; });
      require(++rounds_ < 500, "the cursor never catches up");
    }
    world_.crash(Fault::kPowerCut);
    world_.insist([&](Owner& owner) { world_.tally.records += number(owner.store.log().head()); });
  }

 private:
  std::string next_id() { return fmt::format("r{}", ++ids_); }
  std::string any_task() { return fmt::format("task-{}", dice_.below(5)); }

  // `request` gives the position of the event `id`. A client repeats it at once, or gives up for now.
  void submit(const std::string& id, const std::function<Position(Owner&)>& request) {
    requests_.emplace_back([this, id, request](Owner& owner) {
      const Position position = request(owner);
      if (!world_.machine.is_down()) ledger_.acknowledged(id, position);
    });
    dice_.one_in(3) ? void(world_.ask(requests_.back())) : world_.insist(requests_.back());
  }

  void repeat() {
    if (!requests_.empty()) world_.ask(dice_.pick(requests_));
  }

  void append() {
    std::vector<Event> events;
    std::vector<std::string> ids;
    for (std::uint64_t left = 1 + dice_.below(dice_.one_in(20) ? 40 : 3); left > 0; --left) {
      const std::string secret = random_hex(16);
      // Some are longer than a page, and a few than a block of the write-ahead log.
      const std::string padding(dice_.one_in(10) ? dice_.below(dice_.one_in(8) ? 40'000 : 6'000) : 0, '.');
      ledger_.offered(ids.emplace_back(next_id()), secret);
      events.push_back(testing::event(ids.back(), fmt::format("s{}", dice_.below(3)), "note",
                                      json::quote(secret + padding)));
    }
    ledger_.offered_together(ids);
    submit(ids.back(),
           [events](Owner& owner) { return owner.store.log().append(events, {}).back().position; });
  }

  Start any_start() {
    return {.id = next_id(),
            .task = any_task(),
            .team = dice_.pick(std::array{"", "dev", "ops"}),
            .group = dice_.one_in(2) ? "fan-out" : ""};
  }

  void start() {
    const Start start = any_start();
    submit(start.id + ".1", [start](Owner& owner) { return owner.tasks.start(start).position; });
  }

  // No two have the same reason, so each is a result and a new ending.
  Finish any_finish() {
    Finish finish{.id = next_id(),
                  .task = any_task(),
                  .state = dice_.one_in(2) ? TaskState::kDone : TaskState::kFailed,
                  .reason = random_hex(16)};
    ledger_.offered(finish.id, finish.reason);
    ledger_.offered_together({finish.id + ".1", finish.id + ".2"});
    return finish;
  }

  void finish() {
    const Finish finish = any_finish();
    submit(finish.id + ".2", [finish](Owner& owner) { return owner.tasks.finish(finish).position; });
  }

  // A start and some finishes arrive together. Tasks are few, so some share one, and one is sent twice.
  void crowd() {
    const Start start = any_start();
    std::vector<Finish> finishes(2 + dice_.below(3));
    std::ranges::generate(finishes, [&] { return any_finish(); });
    finishes.push_back(Finish(dice_.pick(finishes)));
    requests_.emplace_back([this, start, finishes](Owner& owner) {
      using Services = testing::OwnerServices;
      Services::Outcome<Running> started;
      std::vector<Services::Outcome<Finished>> finished(finishes.size());
      std::vector<TaskJob> jobs{Services::job(start, started)};
      for (const Finish& finish : finishes) jobs.push_back(Services::job(finish, finished[jobs.size() - 1]));
      owner.tasks.execute_each(jobs);
      if (world_.machine.is_down()) return;

      std::optional<Error> error = started.error;
      if (!error) ledger_.acknowledged(start.id + ".1", started.reply.value().position);
      for (std::size_t i = 0; i < finishes.size(); ++i) {
        if (finished[i].error) {
          error = finished[i].error;
        } else {
          ledger_.acknowledged(finishes[i].id + ".2", finished[i].reply.value().position);
        }
      }
      ++(error ? world_.tally.failed_groups : world_.tally.groups);
      if (error) throw Error(*error);
    });
    dice_.one_in(3) ? void(world_.ask(requests_.back())) : world_.insist(requests_.back());
  }

  // The collector reads the inbox, and clears a task or asks for it again.
  void collect() {
    std::vector<Status> inbox;
    if (!world_.ask([&](Owner& owner) { inbox = owner.tasks.query({.inbox = true}).tasks; }) || inbox.empty())
      return;
    const Status status = dice_.pick(inbox);
    const std::string id = next_id();
    if (dice_.one_in(2)) {
      const Position through = dice_.pick(status.open).position;
      ledger_.collected(status.task, through);
      world_.insist(
          [&](Owner& owner) { owner.tasks.acknowledge({.id = id, .tasks = {{status.task, through}}}); });
    } else if (std::ranges::count(status.open, Pickup::kBuilt, &OpenEnding::pickup) == 0) {
      world_.insist([&](Owner& owner) {
        // A claim that failed may have come to light since the inbox was read.
        const auto error =
            testing::error_of([&] { owner.tasks.requeue({.id = id, .tasks = {status.task}}); });
        if (error && error->code() != Code::kConflict && error->code() != Code::kNotFound)
          throw Error(*error);
      });
    }
  }

  void reopen() {
    std::vector<std::pair<std::string, Position>> endings;
    world_.ask([&](Owner& owner) {
      for_each_record(owner.store.log(), {.filter = ending_events()}, [&](const Record& record) {
        endings.emplace_back(record.stream(), record.position());
      });
    });
    if (endings.empty()) return;
    const auto [task, position] = dice_.pick(endings);
    const Reopen reopen{next_id(), task, position};
    world_.insist(
        [&](Owner& owner) { world_.tally.reopenings += owner.tasks.execute(reopen).duplicate ? 0 : 1; });
  }

  void pickup() {
    for (const char* collector : kCollectors) {
      if (!dice_.one_in(3)) run_pickup(world_, collector);
    }
  }

  // Each ending fails in a wake of its own, which leaves several to be merged.
  void outage() {
    for (int left = 3; left > 0; --left) {
      finish();
      for (const char* collector : kCollectors) run_pickup(world_, collector, /*is_sender_down=*/true);
    }
  }

  void open_cursor() {
    if (world_.watcher.has_cursor) return;
    world_.insist(
        [](Owner& owner) { owner.cursors.open(Watcher::kCursor, {.filter = Filter{.types = {"note"}}}); });
    world_.watcher.has_cursor = true;
  }

  void watch() {
    open_cursor();
    for (int round = 0; round < 3; ++round) {
      Delivery delivery;
      const Fetch fetch{.holder = "holder", .limit = 1 + dice_.below(4)};
      if (!world_.ask([&](Owner& owner) { delivery = owner.cursors.fetch(Watcher::kCursor, fetch, {}); }))
        return;
      if (delivery.lines.empty()) return;
      handle(delivery);
    }
  }

  void handle(const Delivery& delivery) {
    for (std::string_view lines = delivery.lines; !lines.empty();) {
      const Position position = Record(take_line(lines)).position();
      if (world_.is_calm() || !dice_.one_in(4)) {
        world_.watcher.handled.insert(position);
        continue;
      }
      const Nack nack{delivery.receipt, position, "scripted", static_cast<std::uint32_t>(dice_.below(2))};
      Settled settled;
      world_.insist([&](Owner& owner) { settled = owner.cursors.nack(Watcher::kCursor, nack); });
      if (settled.outcome != Fate::kParked) return;
      world_.watcher.parked.insert(position);
      ++world_.tally.parked;
      return;
    }
    world_.ask([&](Owner& owner) { owner.cursors.ack(Watcher::kCursor, {delivery.receipt}); });
  }

  void retry_parked() {
    if (std::exchange(world_.watcher.parked, {}).empty()) return;
    world_.insist([](Owner& owner) { owner.cursors.retry(Watcher::kCursor, {}); });
  }

  void maintain() {
    world_.ask([](Owner& owner) { owner.tasks.maintain(); });
  }

  void run_jobs() {
    world_.ask([&](Owner& /*owner*/) {
      for (int left = 3; left > 0 && world_.machine.run_job();) --left;
    });
  }

  void step_clock() {
    static constexpr std::array<Duration, 6> kLeaps{2s, 2s, 11min, 61min, -5s, -1h};
    if (!dice_.one_in(3)) return world_.clock.advance(dice_.pick(kLeaps));
    is_ahead_ ? return_clock() : world_.clock.advance(kYear);
    is_ahead_ = !is_ahead_;
  }

  void return_clock() {
    world_.clock.advance(-kYear);
    ++world_.tally.clock_returns;
  }

  void rebuild() {
    world_.tally.rebuilds += world_.ask([](Owner& owner) {
      owner.store.rebuild_indexes();
      owner.tasks.rebuild(no_progress);
    });
  }

  void redact() {
    std::vector<Position> targets;
    if (!world_.ask([&](Owner& owner) {
          for_each_record(owner.store.log(), {.filter = {.types = {"note", "task.failed"}}},
                          [&](const Record& record) { targets.push_back(record.position()); });
        }) ||
        targets.empty())
      return;
    std::vector<Position> erased;
    const Position target = dice_.pick(targets);
    const bool takes_stream = dice_.one_in(2);
    const auto request = [&](Owner& owner) {
      Log& log = owner.store.log();
      const auto erase = [&](const Erasures& erasures) {
        owner.store.redact(erasures.list, "scripted");
        for (const Erasure& erasure : erasures.list) erased.push_back(erasure.position);
      };
      takes_stream ? each_erasures(log, {Record(line_at(log, target)).stream()}, erase)
                   : erase(erasures_for(log, target));
    };
    if (!world_.ask(request)) return;
    for (const Position position : erased) ledger_.erasure_acknowledged(position);
    ++world_.tally.redactions;
    world_.check();
    world_.check_erasures();
  }

  // The collector may clear a task first, or nearly all would be open.
  void archive() {
    world_.ask([&](Owner& owner) {
      for (const Status& status : owner.tasks.query({.inbox = true, .limit = 1}).tasks) {
        const Position through = std::ranges::max(status.open, {}, &OpenEnding::position).position;
        ledger_.collected(status.task, through);
        owner.tasks.acknowledge({.id = next_id(), .tasks = {{status.task, through}}});
      }
      Retention retention(owner.tasks, owner.cursors);
      const Position through =
          owner.store.log().head() - dice_.below(number(owner.store.log().head()) / 4 + 1);
      world_.tally.archived += owner.store
                                   .archive({world_.folder / "archive", through, false,
                                             [&](const Record& record) { return retention.choose(record); }})
                                   .records;
    });
  }

  void replace_owner() { world_.start_owner(); }

  World& world_;
  Dice& dice_;
  Ledger& ledger_;
  std::vector<World::Request> requests_;
  std::uint64_t ids_ = 0;
  int rounds_ = 0;
  bool is_ahead_ = false;
};

}  // namespace

void simulate(std::uint64_t seed, Tally& tally, int backlog) {
  World world(seed, tally);
  testing::write_file(world.folder / "pickup.enabled", "enabled\n");
  Clients clients(world);
  clients.pile_up(backlog);
  for (int step = 0; step < kSteps; ++step) clients.step();
  clients.settle();
  tally.digest = world.machine.digest() ^ world.dice.below(UINT64_MAX);
}

}  // namespace donelog::simulation
