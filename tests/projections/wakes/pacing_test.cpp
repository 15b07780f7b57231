#include <fmt/core.h>
#include <gtest/gtest.h>

#include "projections/tasks/commands/expect.h"
#include "tests/projections/wakes/pickup_pass.h"

namespace donelog::testing {
namespace {

using Pacing = PickupPass;
using Tasks = std::vector<TaskId>;

TEST_F(Pacing, GathersEndingsUntilTheOldestHasWaitedOrAWakeIsFull) {
  settings.policy.gather = 30s;
  settings.policy.batch = 3;
  end("a");
  EXPECT_EQ(pass().next, clock.now() + 30s);
  clock.advance(20s);
  end("b");
  EXPECT_EQ(pass(9s).sent, 0U);
  EXPECT_EQ(pass(1s).sent, 1U);
  for (const char* task : {"c", "d", "e", "f"}) end(task);
  EXPECT_EQ(pass().sent, 1U);
  tasks.acknowledge({.tasks = {{"f"}}});
  tasks.requeue({.tasks = {"a"}});
  EXPECT_EQ(pass().sent, 1U) << "a wake that someone asks for does not wait";
  ASSERT_EQ(sender.wakes.size(), 3U);
  EXPECT_EQ(sender.wakes[0].tasks, (Tasks{"a", "b"}));
  EXPECT_EQ(sender.wakes[1].tasks, (Tasks{"c", "d", "e"}));
}

TEST_F(Pacing, SendsNoNewWakeUntilTheLastIsAcknowledgedOrDueItsReminder) {
  settings.policy.in_flight = 1;
  end("a");
  EXPECT_EQ(pass().sent, 1U);
  end("b");
  end("c");
  EXPECT_EQ(pass(1min).sent, 0U);
  EXPECT_EQ(said, (std::vector<std::string>{"NOOP_NOT_READY b", "NOOP_NOT_READY c"}));
  tasks.acknowledge({.wake = sender.wakes[0].id});
  EXPECT_EQ(pass().sent, 1U);
  EXPECT_EQ(sender.wakes[1].tasks, (Tasks{"b", "c"}));
  end("d");
  tasks.acknowledge({.tasks = {{"b"}}});
  const Pass waiting = pass(59min);
  EXPECT_EQ(waiting.sent, 0U) << "half of it is acknowledged";
  EXPECT_EQ(waiting.next, clock.now() + 1min);
  EXPECT_EQ(pass(1min).sent, 2U);
  EXPECT_EQ(sender.wakes[2].tasks, Tasks{"d"});
  EXPECT_TRUE(sender.wakes[3].reminder);
}

TEST_F(Pacing, AFanOutSharesOneWakeWhateverTheBatch) {
  settings.policy.batch = 2;
  tasks.execute(Expect{.tasks = {"a", "b", "c", "d", "e"}, .group = "g"});
  for (const char* task : {"a", "b", "c"}) tasks.finish({.task = task, .state = TaskState::kDone});
  EXPECT_EQ(pass().sent, 0U);
  end("d");
  EXPECT_EQ(pass().sent, 1U);
  tasks.start({.task = "d"});
  tasks.start({.task = "e"});
  tasks.finish({.task = "e", .state = TaskState::kDone});
  EXPECT_EQ(pass().sent, 0U) << "the retry of a member is a member";
  tasks.finish({.task = "d", .state = TaskState::kDone});
  EXPECT_EQ(pass().sent, 1U);
  EXPECT_EQ(sender.wakes[0].tasks, Tasks{"d"});
  EXPECT_EQ(sender.wakes[1].tasks.size(), 5U);
}

TEST_F(Pacing, SuccessesWaitForAMissingMemberNoLongerThanAReminderEvenWhereThoseAreOff) {
  settings.policy.remind = 0s;
  tasks.execute(Expect{.tasks = {"a", "b", "lost"}, .group = "g"});
  tasks.finish({.task = "a", .state = TaskState::kDone});
  EXPECT_EQ(pass(59min).sent, 0U);
  EXPECT_EQ(pass(1min).sent, 1U);
  tasks.finish({.task = "b", .state = TaskState::kDone});
  EXPECT_EQ(pass().sent, 0U);
  tasks.requeue({.tasks = {"b"}});
  EXPECT_EQ(pass().sent, 1U);
}

TEST_F(Pacing, RecordsEachCauseOfAHoldOnceUntilAnotherEndingComes) {
  const auto holds = [&] { return store.log().count({.types = {"task.wake_held_back"}}, {}); };
  write_file(settings.enable_file, "off\n");
  end("a");
  for (int i = 0; i < 3; ++i) pass(1min);
  EXPECT_EQ(holds(), 1U);
  write_file(settings.enable_file, "enabled\n");
  write_file(settings_path(settings.store), "[key]\nfile = gone\nname = KEY_A\n");
  for (int i = 0; i < 3; ++i) pass(1min);
  EXPECT_EQ(holds(), 2U);
  tasks.finish({.task = "a", .state = TaskState::kBlocked});
  pass();
  EXPECT_EQ(holds(), 3U);
  EXPECT_NE(tasks.history("a").back().text.find("key_missing"), std::string::npos);
}

TEST_F(Pacing, AnEndingThatWasNeverTriedForWantOfAKeyIsEscalated) {
  write_file(settings_path(settings.store), "[key]\nfile = gone\nname = KEY_A\n");
  settings.policy.collectors = {{"pickup", {}, "person", 2h}, {"person"}};
  end("a");
  tasks.finish({.task = "quiet", .state = TaskState::kFailed, .wake = false});
  EXPECT_EQ(pass().sent, 0U);
  settings.policy.collector = "person";
  EXPECT_EQ(pass(119min).sent, 0U);
  EXPECT_EQ(pass(1min).sent, 1U);
  EXPECT_EQ(pass(24h).sent, 0U);
  EXPECT_TRUE(sender.wakes.at(0).escalation);
  EXPECT_EQ(sender.wakes[0].tasks, Tasks{"a"});
  EXPECT_EQ(pickup_of("a"), Pickup::kOwed) << "its own collector is still owed it";
}

TEST_F(Pacing, TheWakeOfACollectorThatHasLeftTheSettingsBecomesUncertain) {
  const WakePolicy lead{.collector = "lead", .collectors = {{"pickup"}, {"lead", {"dev"}}}};
  tasks.finish({.task = "a", .state = TaskState::kFailed, .team = "dev"});
  tasks.begin({.wake = tasks.due(lead).due.at(0), .policy = lead});
  {
    const auto sending = FileLock::acquire(pickup_lock_of(settings.store, "lead"));
    pass();
    EXPECT_EQ(pickup_of("a"), Pickup::kBuilt);
  }
  pass();
  EXPECT_EQ(pickup_of("a"), Pickup::kUncertain);
}

TEST_F(Pacing, TheEndingsOfManyTeamsGoOutInTheOrderOfTheLog) {
  Tasks ended;
  for (int i = 0; i < 150; ++i) {
    ended.emplace_back(fmt::format("t{}", 1000 - i));
    tasks.finish({.task = ended.back(),
                  .state = TaskState::kFailed,
                  .team = i % 7 == 0   ? "a/b"
                          : i % 2 == 0 ? "a"
                                       : ""});
  }
  pass();
  Tasks sent;
  for (const Wake& wake : sender.wakes) sent.insert(sent.end(), wake.tasks.begin(), wake.tasks.end());
  EXPECT_EQ(sent, ended);
}

}  // namespace
}  // namespace donelog::testing
