// What the runner does about wakes that failed.

#include <map>
#include <set>

#include <gmock/gmock.h>

#include "tests/projections/wakes/pickup_pass.h"

namespace donelog::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

struct Outage : PickupPass {
  Outage() {
    settings.policy.remind = 0s;
    sender.during = [this] {
      const Wake& wake = sender.wakes.back();
      const bool fails = is_down || std::ranges::any_of(
                                        wake.tasks, [&](const auto& task) { return refused.contains(task); });
      sender.outcome = fails ? Outcome::kFailed : Outcome::kSent;
      if (!fails) sent.push_back(wake);
    };
  }

  // Each has a pass of its own.
  void end_one_by_one(int count, Duration apart = 0s) {
    for (int i = 0; i < count; ++i) {
      tasks.finish({.task = "t" + std::to_string(i), .state = TaskState::kDone});
      pass(apart);
    }
  }

  // As a runner that keeps running would. Returns how many records that made.
  std::uint64_t run_for(Duration time) {
    const Position before = store.log().head();
    for (const Time end = clock.now() + time; clock.now() < end;) {
      const Pass last = pass();
      if (last.sent + last.unsent == 0) clock.advance(std::min(last.next.value_or(end), end) - clock.now());
    }
    return number(store.log().head()) - number(before);
  }

  void expect_each_sent_once(std::size_t endings) {
    std::set<Position> positions;
    for (const Wake& wake : sent) {
      for (const WakeEnding& ending : wake.endings) EXPECT_TRUE(positions.insert(ending.position).second);
    }
    EXPECT_THAT(positions, SizeIs(endings));
  }

  bool is_down = true;
  std::set<std::string> refused;
  std::vector<Wake> sent;
};

TEST_F(Outage, OneSuccessReleasesTheBacklogInFullWakesWithFailuresFirst) {
  end_one_by_one(299, 5s);
  end("late");
  pass();
  is_down = false;
  end("urgent");
  run_for(1ms);
  ASSERT_THAT(sent, SizeIs(1 + 300 / 20));
  EXPECT_THAT(sent[0].tasks, ElementsAre("urgent"));
  EXPECT_EQ(sent[1].tasks.at(0), "late");
  expect_each_sent_once(301);
}

TEST_F(Outage, AMergedWakeListsThoseThatItReplacesAndThenKeepsItsId) {
  end_one_by_one(3);
  const std::vector<Wake> first = sender.wakes;
  ASSERT_THAT(first, SizeIs(3));
  pass(1s);
  const Wake merged = sender.wakes.back();
  EXPECT_THAT(merged.replaces, UnorderedElementsAre(first[0].id, first[1].id, first[2].id));
  is_down = false;
  pass(2s);
  ASSERT_THAT(sent, SizeIs(1));
  EXPECT_EQ(sent[0].id, merged.id);
  EXPECT_THAT(sent[0].tasks, ElementsAre("t0", "t1", "t2"));
}

TEST_F(Outage, AnIdThatWasReplacedIsNeverSentAgain) {
  for (int i = 0; i < 30; ++i) end("t" + std::to_string(i));
  run_for(2h);
  is_down = false;
  end("new");
  run_for(11min);
  expect_each_sent_once(31);
  std::set<std::string> replaced;
  for (const Wake& wake : sender.wakes) {
    EXPECT_FALSE(replaced.contains(wake.id));
    replaced.insert(wake.replaces.begin(), wake.replaces.end());
  }
  EXPECT_FALSE(replaced.empty());
}

TEST_F(Outage, AWakeThatMayHaveGoneOutIsNotMerged) {
  end_one_by_one(1);
  end("unsure");
  const auto as_usual = std::exchange(sender.during, [&] { sender.outcome = Outcome::kUncertain; });
  pass();
  sender.during = as_usual;
  is_down = false;
  run_for(1h);
  ASSERT_THAT(sent, SizeIs(1));
  EXPECT_THAT(sent[0].tasks, ElementsAre("t0"));
  EXPECT_EQ(pickup_of("unsure"), Pickup::kUncertain);
}

TEST_F(Outage, ASenderThatIsDownCostsAFewRecordsAnHourAndRecoversUnaided) {
  end_one_by_one(100);
  run_for(10min);
  EXPECT_LE(run_for(24h), 24 * 12 + 2);
  is_down = false;
  run_for(11min);
  EXPECT_THAT(sent, SizeIs(1 + 5));
  expect_each_sent_once(100);
}

TEST_F(Outage, FailedRemindersCostNoMoreAndAreMergedApartFromFirstWakes) {
  settings.policy.remind = 1h;
  is_down = false;
  end_one_by_one(30, 1min);
  is_down = true;
  run_for(2h);
  end("new");
  run_for(1h);
  EXPECT_LE(run_for(10h), 10 * 24);
  sent.clear();
  is_down = false;
  run_for(11min);
  EXPECT_LE(sent.size(), 4U);
  for (const Wake& wake : sent) EXPECT_EQ(wake.reminder, wake.tasks != std::vector<TaskId>{"new"});
  expect_each_sent_once(31);
}

TEST_F(Outage, AWakeThatKeepsFailingWhileOthersSucceedIsSplit) {
  is_down = false;
  refused = {"t7", "t12"};
  for (int i = 0; i < 20; ++i) end("t" + std::to_string(i));
  pass();
  end("other");
  run_for(5min);
  expect_each_sent_once(1 + 18);

  // What is refused then holds up nothing, and costs little.
  end("later");
  pass();
  EXPECT_THAT(sent.back().tasks, ElementsAre("later"));
  run_for(1h);
  EXPECT_LE(run_for(10h), 10 * 12 + 2);
  refused.clear();
  run_for(11min);
  expect_each_sent_once(22);
}

TEST_F(Outage, OneRefusedFailureDoesNotKeepABacklogWaitingForOtherTraffic) {
  refused = {"bad"};
  end("bad");
  end_one_by_one(50);
  run_for(1min);
  is_down = false;
  run_for(1h);
  expect_each_sent_once(50);
}

TEST_F(Outage, ASenderThatFailsAgainInMidBacklogLosesNothing) {
  end_one_by_one(100);
  const auto as_usual = sender.during;
  sender.during = [&] {
    as_usual();
    is_down = is_down || sent.size() == 2;
  };
  is_down = false;
  run_for(1h);
  ASSERT_THAT(sent, SizeIs(2));
  sender.during = as_usual;
  is_down = false;
  run_for(21min);
  EXPECT_LE(sent.size(), 8U);
  expect_each_sent_once(100);
}

TEST_F(Outage, AJobThatEndsEachMinuteCostsTheSameThroughout) {
  std::size_t largest = 0;
  for (int minute = 0; minute < 300; ++minute) {
    tasks.finish({.task = "cron", .state = TaskState::kFailed, .reason = std::to_string(minute)});
    sender.wakes.clear();
    run_for(1min);
    for (const Wake& wake : sender.wakes) largest = minute < 30 ? 0 : std::max(largest, wake.endings.size());
  }
  EXPECT_LE(largest, 21U);
  is_down = false;
  run_for(11min);
  EXPECT_THAT(sent, SizeIs(2));
  expect_each_sent_once(300);
}

TEST_F(Outage, TheCapAndTheReminderRecoverFromAClockThatWasAhead) {
  settings.policy = {.wakes_per_hour = 1};
  is_down = false;
  clock.advance(365 * 24h);
  end("then");
  pass();
  clock.advance(-365 * 24h);
  end("now");
  run_for(3h);
  std::map<std::string, int> wakes;
  for (const Wake& wake : sent) {
    for (const std::string& task : wake.tasks) ++wakes[task];
  }
  EXPECT_EQ(wakes, (std::map<std::string, int>{{"now", 2}, {"then", 2}}));
}

}  // namespace
}  // namespace donelog::testing
