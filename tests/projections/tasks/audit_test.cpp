#include "projections/tasks/views/audit/audit.h"

#include <gmock/gmock.h>

#include "engine/json/codec.h"
#include "projections/tasks/model/fact.h"
#include "tests/projections/tasks/fleet.h"

namespace donelog::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

const WakePolicy kNoCap{.wakes_per_hour = 0};

struct Audit : ::testing::Test {
  AuditReport run(const AuditQuery& query = {}) {
    exceptions.clear();
    return audit(fleet.disk.log(), query, [&](const AuditException& one) { exceptions.push_back(one); });
  }
  // Each as "TASK open" or "TASK closed", and then why each of its wakes went out.
  std::vector<std::string> found(ExceptionKind kind, const AuditQuery& query = {}) {
    run(query);
    std::vector<std::string> lines;
    for (const AuditException& one : exceptions) {
      if (one.kind != kind) continue;
      lines.push_back(one.task + (one.open ? " open" : " closed"));
      for (const WakeDelivery& wake : one.wakes) lines.back().append(" ").append(name_of(wake.why));
    }
    return lines;
  }
  Wake send(std::optional<Outcome> outcome, Duration after = 2s) {
    fleet.disk.clock.advance(after);
    return fleet.send(outcome, kNoCap);
  }
  // A fact that the rules would not write, or that another store did.
  void append(const Ref& ref, std::uint64_t clock, Change change) {
    fleet.disk.append(to_event({ref, "t", clock, fleet.disk.clock.now(), {}, std::move(change)}));
  }

  Fleet fleet;
  std::vector<AuditException> exceptions;
};

TEST_F(Audit, CountsAWakeOnceWhateverItsTasksAndTries) {
  for (const char* task : {"a", "b", "c"}) fleet.finish(task);
  send(Outcome::kFailed);
  send(Outcome::kFailed);
  EXPECT_EQ(
      json::encode(run().wakes),
      R"({"total":1,"sent":0,"failed":1,"uncertain":0,"in_flight":0,"reminders":0,"retries":1,"escalations":0})");
  send(Outcome::kSent);
  EXPECT_THAT(found(ExceptionKind::kWokenAgain), IsEmpty());
  EXPECT_THAT(found(ExceptionKind::kNeverWoken), IsEmpty());
  send(Outcome::kUncertain, 1h);
  fleet.finish("d");
  send(std::nullopt);
  EXPECT_EQ(
      json::encode(run().wakes),
      R"({"total":3,"sent":1,"failed":0,"uncertain":1,"in_flight":1,"reminders":1,"retries":2,"escalations":0})");
  EXPECT_THAT(found(ExceptionKind::kNeverWoken), ElementsAre("d open"));
}

TEST_F(Audit, ProofThatAnUncertainWakeWentOutIsNoSecondWake) {
  fleet.finish("t");
  const Wake wake = send(Outcome::kUncertain);
  EXPECT_THAT(found(ExceptionKind::kUncertain), ElementsAre("t open first"));
  fleet->report({.wake = wake.id, .outcome = Outcome::kSent});
  EXPECT_THAT(found(ExceptionKind::kUncertain), IsEmpty());
  EXPECT_THAT(found(ExceptionKind::kWokenAgain), IsEmpty());
  EXPECT_EQ(run().wakes.sent, 1U);
}

TEST_F(Audit, TheDoubtOfARestoreOutlastsAnAcknowledgementAndAnotherWake) {
  for (const char* task : {"acked", "woken"}) fleet.finish(task);
  ASSERT_EQ(fleet->doubt_wakes(), 2U);
  fleet.ack("acked");
  fleet->requeue({.tasks = {"woken"}});
  EXPECT_THAT(found(ExceptionKind::kNeverWoken), IsEmpty());
  send(Outcome::kFailed);
  send(Outcome::kSent);
  EXPECT_THAT(found(ExceptionKind::kUncertain), ElementsAre("woken open requeued", "acked closed"));
}

TEST_F(Audit, AWakeCountsForAnEndingThatWasClosedWhileItWasBeingSent) {
  fleet.finish("acked");
  fleet.finish("held", TaskState::kFailed);
  const Wake wake = send(std::nullopt);
  fleet.ack("acked");
  fleet->finish({.task = "held", .state = TaskState::kFailed, .wake = false});
  fleet->report({.wake = wake.id, .outcome = Outcome::kSent});
  EXPECT_THAT(found(ExceptionKind::kNeverWoken), IsEmpty());
  EXPECT_THAT(found(ExceptionKind::kUnacknowledged), ElementsAre("held open first"));
}

TEST_F(Audit, SaysWhyEachFurtherWakeWentOut) {
  const Position ending = fleet.finish("t").position;
  send(Outcome::kSent);
  send(Outcome::kSent, 1h);
  fleet->requeue({.tasks = {"t"}});
  send(Outcome::kFailed);
  send(Outcome::kSent);
  const std::string line = line_at(fleet.disk.log(), ending);
  const Ref ref = to_fact(Record(line)).value_or(Fact{}).ref;
  append({ref.source, "x.1"}, 20, Moved{Step::kBuilt, {ref}, Pickup::kBuilt, "rogue"});
  append({ref.source, "x.2"}, 21, Moved{Step::kSent, {ref}, Pickup::kSent, "rogue"});
  EXPECT_THAT(found(ExceptionKind::kWokenAgain), ElementsAre("t open first reminder requeued unexplained"));
}

TEST_F(Audit, AnotherStoresAcknowledgementMayArriveBeforeItsEnding) {
  const Ref ending{"urn:donelog:one", "a.1"};
  append({"urn:donelog:two", "b.1"}, 2, Moved{Step::kAcked, {ending}, Pickup::kAcked});
  EXPECT_EQ(run().endings.total, 0U);
  append(ending, 1, Ended{.state = TaskState::kDone, .attempt = Attempt{1}});
  EXPECT_EQ(run().endings.done, 1U);
  EXPECT_EQ(run().open, 0U);
}

TEST_F(Audit, MeasuresDelaysByNearestRankAndLeavesOutHistory) {
  fleet->ingest({{{.task = "old",
                   .name = "old.done",
                   .sha256 = std::string(64, 'a'),
                   .time = fleet.disk.clock.now() - 900h,
                   .adopt = true}}});
  fleet.ack("old");
  for (int seconds = 200; seconds > 0; --seconds) {
    const std::string task = "t" + std::to_string(seconds);
    fleet.finish(task);
    send(Outcome::kSent, seconds * 1s);
    fleet.disk.clock.advance(5ms);
    fleet.ack(task);
  }
  const AuditReport report = run();
  EXPECT_EQ(json::encode(report.delay_to_wake),
            R"({"endings":200,"median_ms":100000,"p99_ms":198000,)"
            R"("worst_ms":200000,"worst_task":"t200","worst_position":6})");
  EXPECT_EQ(json::encode(report.delay_to_ack),
            R"({"endings":200,"median_ms":100005,"p99_ms":198005,)"
            R"("worst_ms":200005,"worst_task":"t200","worst_position":6})");
  EXPECT_EQ(report.endings.adopted, 1U);
}

TEST_F(Audit, JudgesTheWindowsEndingsByWhatWasKnownAtItsEnd) {
  const Time start = fleet.disk.clock.now();
  for (const char* task : {"before", "first", "last", "after"}) {
    fleet.finish(task);
    fleet.disk.clock.advance(1min);
  }
  fleet.ack("before");
  fleet.ack("first");
  const AuditQuery window{.since = start + 1min, .until = start + 2min};
  EXPECT_THAT(found(ExceptionKind::kUnacknowledged, window), ElementsAre("first open", "last open"));
  EXPECT_EQ(run(window).first.value_or(Moment{}).position, Position{3});
  EXPECT_EQ(run(window).last.value_or(Moment{}).position, Position{6});
  EXPECT_THAT(found(ExceptionKind::kNeverWoken, {.since = window.since}),
              ElementsAre("last open", "after open", "first closed"));
  EXPECT_THAT(found(ExceptionKind::kNeverWoken, {.limit = 1}), ElementsAre("last open"));
  EXPECT_EQ(run({.limit = 0}).open, 6U);
  EXPECT_FALSE(run({.since = start + 1s, .until = start + 2s}).first);
  EXPECT_EQ(code_of([&] { run({.since = start + 1s, .until = start}); }), Code::kInvalid);
}

}  // namespace
}  // namespace donelog::testing
