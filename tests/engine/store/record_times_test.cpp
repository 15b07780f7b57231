#include <gmock/gmock.h>

#include "engine/log/moment.h"
#include "engine/log/own_source.h"
#include "tests/engine/store/test_store.h"

namespace donelog::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr Duration kYear = 24h * 365;

struct RecordTimes : ::testing::Test {
  // Appends one event with the clock off by `error`, and lets a minute pass. Returns the right time of it.
  Time add(const std::string& id, Duration error = {}) {
    const Time time = t.clock.now();
    t.clock.advance(error);
    t.append(event(id));
    t.clock.advance(1min - error);
    return time;
  }
  void add_own(const std::string& id, Time time) {
    t.append(Event(
        Draft{.id = id, .source = own_source(t.log().id()), .type = "t", .subject = "s", .time = time}));
  }
  std::vector<std::string> ids(const Query& query) {
    std::vector<std::string> found;
    for (const std::string& line : t.lines(query)) found.push_back(Record(line).event()["id"].string());
    return found;
  }

  TestStore t;
};

TEST_F(RecordTimes, AreRightAfterTheClockWasAheadAndOnceItHasCaughtUp) {
  const Time before = add("before");
  add("ahead", kYear);
  const Time a = add("a");
  t.reopen();
  const Time b = add("b");
  for (const Duration later : {Duration(0s), 2 * kYear}) {
    t.clock.advance(later);
    EXPECT_THAT(ids({.until = before}), ElementsAre("before"));
    EXPECT_THAT(ids({.until = a}), ElementsAre("before", "ahead", "a"));
    EXPECT_THAT(ids({.since = a + 1s}), ElementsAre("b"));
    EXPECT_THAT(ids({.since = b + 1s}), IsEmpty());
    EXPECT_EQ(moment_at(t.log(), t.clock.now()).position, Position{4});
    EXPECT_EQ(moment_at(t.log(), Position{4}).recorded, b);
  }
  EXPECT_EQ(Record(t.lines().back()).recorded(), before + 1min + kYear);
  t.store->verify(no_progress);
}

TEST_F(RecordTimes, ARecordThatIsAheadWithNothingAfterItIsInEveryAnswerAboutNow) {
  const Time first = add("first");
  add("ahead", kYear);
  EXPECT_THAT(ids({.until = t.clock.now() - 1ms}), ElementsAre("first", "ahead"));
  EXPECT_THAT(ids({.since = t.clock.now() - 1s}), ElementsAre("ahead"));
  EXPECT_THAT(ids({.until = first - 1s}), IsEmpty());
}

TEST_F(RecordTimes, SurviveASecondJump) {
  add("ahead", kYear);
  const Time a = add("a");
  add("less ahead", kYear / 2);
  const Time b = add("b");
  add("further ahead", 2 * kYear);
  const Time c = add("c");
  EXPECT_EQ(moment_at(t.log(), a).position, Position{2});
  EXPECT_EQ(moment_at(t.log(), b).position, Position{4});
  EXPECT_EQ(moment_at(t.log(), c).position, Position{6});
}

TEST_F(RecordTimes, AClockThatWasBehindMovesNoHistory) {
  const Time a = add("a");
  const Time b = add("b");
  add("behind", -50 * kYear);
  const Time c = add("c");
  EXPECT_THAT(ids({.until = a}), ElementsAre("a"));
  EXPECT_THAT(ids({.since = b, .until = c - 1s}), ElementsAre("b", "behind"));
}

TEST_F(RecordTimes, ComeFromTheStoresOwnEventsWhereThereAreNoReadings) {
  add("ahead", kYear);
  const Time a = t.clock.now();
  add_own("a", a);
  t.clock.advance(1h);
  add_own("about last week", a - 24h * 7);
  add_own("b", t.clock.now());
  t.store->state().erase_all("clock/");
  t.clock.advance(1h);
  t.reopen();
  EXPECT_THAT(ids({.until = a - 1s}), IsEmpty());
  EXPECT_THAT(ids({.until = a + 1min}), ElementsAre("ahead", "a"));
  EXPECT_THAT(ids({.since = a + 1min}), ElementsAre("about last week", "b"));
}

TEST_F(RecordTimes, AnOwnEventsTimeTakesInItsCommit) {
  const Time time = t.clock.now();
  t.clock.advance(300us);
  add_own("dated a little earlier", time);
  t.clock.advance(1ms);
  add("next");
  EXPECT_THAT(ids({.until = time}), ElementsAre("dated a little earlier"));
  EXPECT_THAT(ids({.until = time - 1us}), IsEmpty());
}

TEST(Until, TakesInAllOfTheLastDigitThatIsWritten) {
  const Time now = FakeClock().now();
  const std::pair<const char*, Duration> cases[] = {
      {"2026-07-03 14:05:09", 1s},
      {"2026.07.03", 1s},
      {"2026.7.3 14:05:09", 1s},
      {"14:05:09", 1s},
      {"14:05:09.5", 100ms},
      {"2026-07-03T14:05:09.123+09:00", 1ms},
      {"2026-07-03T14:05:09.123456Z", 1us},
      {"2026-07-03T14:05:09.123456789Z", 1us},
      {"now", 1us},
      {"2h", 1us},
  };
  for (const auto& [text, unit] : cases)
    EXPECT_EQ(parse_until(text, now), parse_time(text, now) + unit - 1us) << text;
}

}  // namespace
}  // namespace donelog::testing
