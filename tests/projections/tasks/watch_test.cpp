#include <algorithm>
#include <iterator>
#include <map>

#include <gmock/gmock.h>

#include "projections/tasks/death_watch.h"
#include "projections/tasks/unrecorded.h"
#include "projections/wakes/holdups/holdups.h"
#include "tests/projections/tasks/fleet.h"

namespace donelog::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;

// The real service and store. A table stands in for the kernel's processes.
struct WatchTest : ::testing::Test {
  static ProcessId process(std::int32_t pid) { return {"boot", 1, pid, 1}; }

  void start(std::int32_t pid, std::optional<Duration> deadline = {}) {
    fleet->start({.task = "t", .process = process(pid), .deadline = deadline});
  }
  std::vector<TaskState> endings() {
    std::vector<TaskState> states;
    for (const OpenEnding& open : fleet.status("t").open) states.push_back(open.state);
    return states;
  }
  void save(const std::string& id, TaskState state) {
    save_unrecorded(folder.path(), Finish{.id = id, .task = "t", .state = state}, fleet.disk.clock.now());
    fleet.disk.clock.advance(1s);
  }

  Fleet fleet;
  Scratch folder;
  std::map<std::int32_t, Liveness> processes;  // Any other is alive.
  std::function<void()> during_probe = [] {};
  KeyWatch keys{folder.path()};
  DeathWatch watch{
      *fleet.service, fleet.disk.log(), folder.path(), keys, fleet.disk.clock, [this](const ProcessId& id) {
        std::exchange(during_probe, [] {})();
        return processes[id.pid];
      }};
};

TEST_F(WatchTest, AnAttemptDiesOnlyWhenAllOfItsProcessesAreGone) {
  start(1);
  fleet->attach({.task = "t", .process = process(2)});
  processes[1] = Liveness::kGone;
  EXPECT_THAT(watch.sweep().processes, ElementsAre(process(2)));
  processes[2] = Liveness::kUnknown;
  EXPECT_FALSE(watch.sweep().is_pending());
  EXPECT_EQ(fleet.status("t").state, TaskState::kRunning);
  processes[2] = Liveness::kGone;
  for (int i = 0; i < 3; ++i) EXPECT_FALSE(watch.sweep().is_pending());
  EXPECT_THAT(endings(), ElementsAre(TaskState::kDied));
}

TEST_F(WatchTest, WhatHappensDuringTheProbeVoidsTheDeath) {
  processes[1] = Liveness::kGone;
  const std::pair<std::function<void()>, TaskState> cases[] = {
      {[&] { fleet.finish("t"); }, TaskState::kDone},
      {[&] { save("a", TaskState::kFailed); }, TaskState::kFailed},
      {[&] { fleet->attach({.task = "t", .process = process(2)}); }, TaskState::kRunning},
  };
  for (const auto& [race, state] : cases) {
    start(1);
    during_probe = race;
    watch.sweep();
    EXPECT_EQ(fleet.status("t").state, state);
  }
  EXPECT_THAT(endings(), ElementsAre(TaskState::kDone, TaskState::kFailed));
  EXPECT_TRUE(watch.has_news());
}

TEST_F(WatchTest, ACleanEndThenAHundredSweepsRaiseNoAlarm) {
  start(1, 1h);
  fleet.finish("t");
  processes[1] = Liveness::kGone;
  const Position head = fleet.disk.log().head();
  for (int i = 0; i < 100; ++i, fleet.disk.clock.advance(1h)) EXPECT_FALSE(watch.sweep().is_pending());
  EXPECT_EQ(fleet.disk.log().head(), head);
}

TEST_F(WatchTest, ADeadlineAlertsOnceAndNotEarly) {
  start(1, 1h);
  const Time deadline = fleet.disk.clock.now() + 1h;
  fleet.disk.clock.advance(1h - 1us);
  EXPECT_EQ(watch.sweep().deadline, deadline);
  EXPECT_THAT(endings(), ElementsAre());
  for (int i = 0; i < 3; ++i, fleet.disk.clock.advance(1h)) watch.sweep();
  EXPECT_THAT(endings(), ElementsAre(TaskState::kRunning));
  EXPECT_EQ(watch.sweep().deadline, std::nullopt);
}

TEST_F(WatchTest, OnlyWhatChangesAWatchIsNews) {
  watch.sweep();
  start(1);
  EXPECT_TRUE(watch.has_news());
  watch.sweep();
  fleet.finish("other");
  fleet.ack("other");
  EXPECT_FALSE(watch.has_news());
  EXPECT_EQ(watch.seen(), fleet.disk.log().head());
  fleet.finish("t");
  EXPECT_TRUE(watch.has_news());
}

TEST_F(WatchTest, SavedRequestsGoInByTimeAndBeforeAnExit) {
  start(1);
  save_unrecorded(folder.path(), Exited{.id = "x", .task = "t", .attempt = Attempt{1}},
                  fleet.disk.clock.now());
  fleet.disk.clock.advance(1s);
  save("z", TaskState::kFailed);
  save("a", TaskState::kDone);
  start(2);
  watch.sweep();
  EXPECT_THAT(endings(), ElementsAre(TaskState::kFailed, TaskState::kDone));
  EXPECT_EQ(fleet.status("t").state, TaskState::kRunning);
  EXPECT_EQ(count_unrecorded(folder.path()).waiting, 0);
}

TEST(Holdups, NameEachCauseWithACommandThatHelps) {
  const Time now = FakeClock().now();
  const RunnerHealth well{.alive = true};
  const struct {
    Pickup pickup;
    std::uint32_t failures;
    RunnerHealth runner;
    std::vector<Cause> causes;
    std::string last_command;
  } cases[] = {
      {Pickup::kOwed, 0, well, {Cause::kDue}, ""},
      {Pickup::kOwed,
       0,
       {.why_off = "off"},
       {Cause::kSendingOff, Cause::kNoRunner, Cause::kDue},
       "ack t@7 --only"},
      {Pickup::kOwed,
       0,
       {.alive = true, .capped_until = now + 1min},
       {Cause::kCapped, Cause::kDue},
       "ack t@7 --only"},
      {Pickup::kOwed, 2, well, {Cause::kBackoff}, "wake t"},
      {Pickup::kBuilt, 0, {}, {Cause::kNoRunner, Cause::kSending}, ""},
      {Pickup::kParked, 9, well, {Cause::kParked}, "wake t"},
      {Pickup::kUncertain, 0, {}, {Cause::kUncertain}, "wake t"},
      {Pickup::kSent, 0, {}, {Cause::kAwaitingAck}, "ack t@7 --only"},
      {Pickup::kPending, 0, {}, {Cause::kProof}, "wake t"},
      {Pickup::kQuarantined, 0, {}, {Cause::kQuarantined}, "ack t@7 --only"},
      {Pickup::kAdopted, 0, {}, {Cause::kAdopted}, "ack t@7 --only"},
      {Pickup::kHeld, 0, {}, {Cause::kHeld}, "ack t@7 --only"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(name_of(c.causes.front()));
    const OpenEnding open{
        .state = TaskState::kFailed, .position = Position{7}, .pickup = c.pickup, .failures = c.failures};
    const auto holdups =
        holdups_of({.task = "t", .state = TaskState::kFailed, .open = {open}}, {"/s", now, c.runner});
    std::vector<Cause> causes;
    std::ranges::transform(holdups, std::back_inserter(causes), &Holdup::cause);
    ASSERT_THAT(causes, ElementsAreArray(c.causes));
    EXPECT_EQ(holdups.back().command,
              c.last_command.empty() ? "" : "donelog " + c.last_command + " --store /s");
  }
}

}  // namespace
}  // namespace donelog::testing
