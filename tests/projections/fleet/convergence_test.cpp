// Random commands on several stores, with their events exchanged in part and at random.

#include <array>
#include <functional>
#include <map>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "engine/json/codec.h"
#include "projections/tasks/commands/cancel.h"
#include "projections/tasks/commands/expect.h"
#include "projections/tasks/commands/reopen.h"
#include "projections/tasks/views/audit/audit.h"
#include "projections/tasks/views/erasure.h"
#include "tests/projections/fleet/machines.h"
#include "tests/simulation/dice.h"

namespace donelog::testing {
namespace {

enum class Transport {
  kAnyOrder,  // Only each writer's own order holds, and a relay may say anything of what it has read back.
  kOneStream,
};

// Team a is the lead's, and the person gets escalations.
WakePolicy policy_of(const std::string& collector) {
  return {.batch = 2,
          .wakes_per_hour = 0,
          .remind = 10min,
          .collector = collector,
          .collectors = {
              {"pickup", {}, "person", 5min, 10min}, {"lead", {"a"}, "pickup", 2min, 10min}, {"person"}}};
}

class RandomFleet {
 public:
  RandomFleet(std::uint64_t seed, Transport transport) : dice_(seed), transport_(transport) {
    // Store ids are random and break ties, so a seed replays only if the machines are taken in their order.
    std::ranges::sort(machines_, {}, &Machine::source);
    for (char name = 'a'; Machine & machine : machines_) machine.name = name++;
    Machine& first = machines_[0];
    first.join();
    first.choose(first.name);
    transport == Transport::kOneStream ? settle(stream_, {&first}) : read_back(first);
  }

  void step() {
    Machine& machine = machines_.at(dice_.below(machines_.size()));
    machine.disk.clock.advance(dice_.below(90) * 1s);
    // Only a task's last attempt shows in its state, so tasks come and go.
    const std::string task = "t" + std::to_string(steps_++ / 50 + dice_.below(2));
    const auto refusal = error_of([&] { act(machine, task, dice_.below(100)); });
    if (refusal) {
      ASSERT_TRUE(refusal->code() == Code::kNotFound || refusal->code() == Code::kConflict)
          << refusal->what();
    }
  }

  std::size_t wakes() const { return wakes_.size(); }
  std::size_t escalations() const { return escalations_; }

  void check() {
    for (Machine& machine : machines_) machine.join();
    exchange_all();
    for (Machine& machine : machines_) {
      for (const WatchedAttempt& watched : machine->watched_attempts()) bury(machine, watched);
    }
    exchange_all();

    const std::string picture = picture_of(machines_[0]);
    Machine newcomer("newcomer");
    while (newcomer.events().size() < machines_[0].get().events().size()) carry(machines_[0], newcomer);
    EXPECT_EQ(picture_of(newcomer), picture);
    for (Machine& machine : machines_) {
      SCOPED_TRACE(machine.name);
      EXPECT_EQ(picture_of(machine), picture);
      EXPECT_EQ(picture_of(machine, machine.disk.log().head()), picture);
      machine->rebuild(no_progress);
      EXPECT_EQ(picture_of(machine), picture);
    }
    expect_no_ending_unseen(newcomer);
  }

 private:
  void act(Machine& machine, const std::string& task, std::uint64_t dice) {
    if (dice < 2)
      return void(machine->execute(Expect{.tasks = {task}, .within = 1min, .team = "a", .group = "fan-out"}));
    if (dice < 3) return void(machine->execute(Cancel{.task = task}));
    if (dice < 10) return start(machine, task);
    if (dice < 12) return void(machine->attach({.task = task, .process = new_process()}));
    if (dice < 14) return reopen(machine, task);
    if (dice < 30) return finish(machine, task);
    if (dice < 33) return read_marker(machine, task);
    if (dice < 38) return watch(machine);
    if (dice < 44) return acknowledge(machine, task);
    if (dice < 46 && transport_ == Transport::kAnyOrder) return void(machine->requeue({.tasks = {task}}));
    if (dice < 47) return redact(machine, task);
    if (dice < 62) return void(std::ranges::for_each(machines_, [&](Machine& each) { pick_up(each); }));
    if (dice < 64) return choose(machine);
    if (dice < 65 && dice_.one_in(2)) return machine.backup.empty() ? machine.back_up() : machine.restore();
    if (dice < 66) return machine.restart_service();
    relay(machine);
  }

  ProcessId new_process() { return {"a boot that is over", 1, ++pids_, 1}; }

  void start(Machine& machine, const std::string& task) {
    Start start{.task = task,
                .team = dice_.one_in(3) ? "" : machine.name,
                .group = dice_.one_in(3) ? "fan-out" : "",
                .title = "by " + machine.name};
    if (!dice_.one_in(3)) start.process = new_process();
    if (dice_.one_in(3)) start.deadline = 1min;
    machine->start(start);
  }

  void finish(Machine& machine, const std::string& task) {
    Finish finish{.task = task,
                  .state = dice_.one_in(2) ? TaskState::kDone : TaskState::kFailed,
                  .reason = dice_.pick(std::array{"", "QC", "lint"}),
                  .wake = !dice_.one_in(6)};
    if (dice_.one_in(5)) finish.attempt = Attempt{static_cast<std::uint32_t>(1 + dice_.below(3))};
    const Finished finished = machine->finish(finish);
    EXPECT_EQ(machine.event_at(finished.position).source(), machine.source()) << "it was taken for a repeat";
  }

  void read_marker(Machine& machine, const std::string& task) {
    machine->ingest(
        {{{.task = task,
           .name = machine.name,
           .sha256 = std::string(64, 'a'),
           .time = machine.disk.clock.now(),
           .kind = dice_.pick(std::array{FileKind::kEnding, FileKind::kHandled, FileKind::kUntrusted})}}});
  }

  static void bury(Machine& machine, const WatchedAttempt& watched) {
    if (watched.processes.empty()) return;
    EXPECT_TRUE(machine.disk.log().find(machine.source(), watched.start))
        << "it watches another machine's run";
    EXPECT_FALSE(machine->exited({.task = watched.task, .attempt = watched.attempt, .start = watched.start})
                     .duplicate);
  }

  void watch(Machine& machine) {
    for (const WatchedAttempt& watched : machine->watched_attempts())
      dice_.one_in(3) ? bury(machine, watched) : machine->alert_if_overdue(watched.task, watched.attempt);
  }

  void acknowledge(Machine& machine, const std::string& task) {
    if (dice_.one_in(2)) return machine.ack(task);
    if (!wakes_.empty() && dice_.one_in(2)) return void(machine->acknowledge({.wake = dice_.pick(wakes_)}));
    machine->acknowledge({.tasks = {{task, Position{dice_.below(number(machine.disk.log().head()) + 1)}}}});
  }

  void reopen(Machine& machine, const std::string& task) {
    const auto endings = machine.disk.lines({.filter = {task, ending_events().types}, .last = 3});
    if (!endings.empty())
      machine->execute(Reopen{.task = task, .position = Record(dice_.pick(endings)).position()});
  }

  void redact(Machine& machine, const std::string& task) {
    const auto endings = machine.disk.lines({.filter = {task, ending_events().types}, .last = 1});
    if (endings.empty() || !dice_.one_in(3)) return;
    machine.disk.store->redact(erasures_for(machine.disk.log(), Record(endings[0]).position()).list,
                               "a test");
    redacted_.insert(task);
  }

  // A wake is claimed at one step and settled at a later one.
  void pick_up(Machine& machine) {
    const WakePolicy policy = policy_of(dice_.pick(std::array{"pickup", "pickup", "lead", "person"}));
    const DueWakes plan = machine->due(policy);
    if (!plan.in_flight.empty()) {
      const std::string& wake = plan.in_flight[0].id;
      const Outcome outcome = dice_.pick(std::array{Outcome::kSent, Outcome::kFailed, Outcome::kUncertain});
      machine->report({.wake = wake, .outcome = outcome, .retry_in = 1s, .parked = dice_.one_in(3)});
      for (const Ref& ending : std::exchange(flying_[machine.name + wake], {})) {
        if (outcome == Outcome::kFailed) --times_sent_[ending];
      }
    } else if (!plan.due.empty()) {
      const Wake wake = machine->begin({.wake = dice_.pick(plan.due), .policy = policy});
      ASSERT_FALSE(wake.endings.empty());
      wakes_.push_back(wake.id);
      escalations_ += wake.escalation ? 1 : 0;
      if (wake.reminder || wake.escalation || transport_ == Transport::kAnyOrder) return;
      for (const WakeEnding& ending : wake.endings) {
        const Ref ref =
            flying_[machine.name + wake.id].emplace_back(ref_of(machine.event_at(ending.position)));
        EXPECT_EQ(++times_sent_[ref], 1) << machine.name << " doubled a wake for " << ending.task;
      }
    }
  }

  void choose(Machine& machine) {
    const bool hands_over = machine->fleet().role && machine.standing() == Standing::kSender;
    machine.choose(hands_over ? dice_.pick(machines_).get().name : machine.name, dice_.one_in(2));
  }

  void relay(Machine& machine) {
    // Some work on their own for a while first.
    if (!machine->fleet().role && !dice_.one_in(8)) return;
    machine.join();
    if (transport_ == Transport::kOneStream) {
      machine.read(stream_, dice_.below(60));
      // A few at a time, with a pass between, so that endings get ahead of the record of their wakes.
      for (std::uint64_t turns = dice_.below(8); turns > 0; --turns) {
        machine.publish(stream_, 1 + dice_.below(4));
        Machine& reader = dice_.pick(machines_);
        if (!reader->fleet().role || reader.standing() != Standing::kSender) continue;
        reader.read(stream_);
        pick_up(reader);
      }
      return;
    }
    Machine& from = machines_.at(dice_.below(3));
    if (from->fleet().role) carry(from, machine);
    if (dice_.one_in(2)) read_back(machine);
  }

  // Some of the events of one writer.
  void carry(Machine& from, Machine& to) {
    std::vector<Event> events;
    std::ranges::copy_if(from.events(), std::back_inserter(events),
                         [&](const Event& event) { return !to.has(event); });
    if (events.empty()) return;
    const std::string writer = writer_of(ref_of(dice_.pick(events)));
    std::erase_if(events, [&](const Event& event) { return writer_of(ref_of(event)) != writer; });
    to.disk.log().append(std::span(events).first(1 + dice_.below(events.size())), {});
  }

  static void read_back(Machine& machine) {
    for (const Event& event : machine.events()) {
      if (event.type().starts_with("fleet.") && event.source() == machine.source())
        machine->caught_up({event.source(), event.id()});
    }
  }

  void exchange_all() {
    if (transport_ == Transport::kOneStream)
      return settle(stream_, {&machines_[0].get(), &machines_[1].get(), &machines_[2].get()});
    for (bool is_news = true; std::exchange(is_news, false);) {
      for (Machine& to : machines_) {
        const Position before = to.disk.log().head();
        for (Machine& from : machines_) carry(from, to);
        read_back(to);
        is_news = is_news || to.disk.log().head() != before;
      }
    }
  }

  // All that `status`, `inbox`, `wait`, `sender` and `audit` show, less what is local: positions, and
  // redacted text.
  std::string picture_of(Machine& machine, std::optional<Position> as_of = {}) {
    std::string picture;
    for (Status& status : machine->query({.as_of = as_of}).tasks) {
      const auto make_common = [&](auto& shown) {
        picture += machine.event_at(std::exchange(shown.position, {})).id() + ' ';
        if (redacted_.contains(status.task)) shown.reason.clear();
      };

      make_common(status);
      std::ranges::for_each(status.open, make_common);
      picture += json::encode(status) + '\n';
    }
    std::set<std::string> inbox;
    for (const Status& status : machine->query({.inbox = true, .as_of = as_of}).tasks)
      inbox.insert(status.task);
    for (const std::string& task : inbox) picture += task + '\n';
    const Summary summary = machine->summary();
    const AuditReport report = audit(machine.disk.log(), {}, [](const AuditException&) {});
    return fmt::format("{}{}\n{}\n{}\n{}", picture, json::encode(summary.open),
                       summary.role->sender.value_or("nobody"), json::encode(report.endings),
                       report.exception_counts.at(number(ExceptionKind::kUnacknowledged)).open);
  }

  // Read from the facts, with none of the rules: each ending is in the inbox unless a fact closed it, and
  // each run that had a process has an ending of its own.
  static void expect_no_ending_unseen(Machine& machine) {
    std::set<Ref> endings;
    std::set<Ref> closed;
    std::set<Ref> runs;
    std::set<Ref> ended_runs;
    for (const std::string& line : machine.disk.lines({.filter = task_events()})) {
      const Fact fact = to_fact(Record(line)).value();
      if (const auto* ended = std::get_if<Ended>(&fact.change)) {
        if (is_open(ended->pickup)) endings.insert(fact.ref);
        if (ended->start && ended->occasion == Occasion::kEnding) ended_runs.insert(*ended->start);
      }
      if (const auto* moved = std::get_if<Moved>(&fact.change); moved != nullptr && !is_open(moved->pickup))
        closed.insert(moved->endings.begin(), moved->endings.end());
      if (const auto* started = std::get_if<Started>(&fact.change); started != nullptr && started->process)
        runs.insert(fact.ref);
      if (const auto* attached = std::get_if<Attached>(&fact.change)) runs.insert(attached->start);
    }
    std::erase_if(endings, [&](const Ref& ending) { return closed.contains(ending); });
    std::set<Ref> shown;
    for (const Status& status : machine->query({.inbox = true}).tasks) {
      for (const OpenEnding& open : status.open) shown.insert(ref_of(machine.event_at(open.position)));
    }
    EXPECT_TRUE(shown == endings) << shown.size() << " are shown, of " << endings.size();
    EXPECT_TRUE(std::ranges::includes(ended_runs, runs));
  }

  simulation::Dice dice_;
  Transport transport_;
  std::array<Machine, 3> stores_{Machine(""), Machine(""), Machine("")};
  std::vector<std::reference_wrapper<Machine>> machines_{stores_.begin(), stores_.end()};
  SharedStream stream_;
  std::uint64_t steps_ = 0;
  std::size_t escalations_ = 0;
  std::int32_t pids_ = 0;
  std::vector<std::string> wakes_;
  std::map<std::string, std::vector<Ref>> flying_;  // By machine and wake.
  std::map<Ref, int> times_sent_;
  std::set<std::string> redacted_;
};

void run_fleets(Transport transport) {
  const std::uint64_t first = seed_or(1);
  std::size_t wakes = 0;
  std::size_t escalations = 0;
  for (std::uint64_t seed = first; seed < first + 4 && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    RandomFleet fleet(seed, transport);
    for (int step = 0; step < 400; ++step) fleet.step();
    fleet.check();
    wakes += fleet.wakes();
    escalations += fleet.escalations();
  }
  EXPECT_GT(wakes, 10U) << "the runs show too little";
  EXPECT_GT(escalations, 0U);
}

TEST(Convergence, HoldsInAnyOrderOfArrival) {
  run_fleets(Transport::kAnyOrder);
}

TEST(Convergence, DoublesNoWakeThroughTakeOversAndRestores) {
  run_fleets(Transport::kOneStream);
}

}  // namespace
}  // namespace donelog::testing
