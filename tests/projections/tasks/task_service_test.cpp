#include <gmock/gmock.h>

#include "engine/subscription/local_cursors.h"
#include "engine/subscription/projector.h"
#include "projections/tasks/model/endings.h"
#include "projections/tasks/views/dedupe.h"
#include "tests/projections/tasks/fleet.h"

namespace donelog::testing {
namespace {

using enum TaskState;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(Finish, TheResultHoldsTheNineFieldsAndTheDataAsSpelled) {
  Fleet fleet;
  const Finish finish{
      .task = "t", .state = kDone, .report = "r.md", .data = {R"({"z":1.0,"a":12345678901234567890123})"}};
  EXPECT_EQ(fleet->finish(finish).position, Position{2});
  EXPECT_THAT(
      line_at(fleet.disk.log(), Position{1}),
      ::testing::AllOf(::testing::HasSubstr(
                           R"("data":{"task_id":"t","terminal_state":"SUCCESS","result_path":null,)"
                           R"("report_path":"r.md","callback_schedule_created":false,"pickup_required":true,)"
                           R"("callback_context":"unresolved_fail_closed","reason":"",)"
                           R"("ts":"2026-07-03T01:02:03.000000Z",)"),
                       ::testing::HasSubstr(finish.data.text)));

  DedupeProjection dedupe;
  Projector projector(fleet.disk.log(), fleet.disk.store->state(), dedupe);
  EXPECT_EQ(find_content(projector.catch_up(), "t", content_digest(finish)), Position{1});
  EXPECT_EQ(find_content(projector.catch_up(), "u", content_digest(finish)), std::nullopt);
}

TEST(Requests, TakeEffectOnceAndGiveTheSameAnswer) {
  Fleet fleet;
  const Finish finish{.id = "f", .task = "t", .state = kFailed};
  const Finished finished = fleet->finish(finish);
  const BeginWake claim{.id = "c", .wake = fleet->due({}).due.at(0)};
  const Wake wake = fleet->begin(claim);
  fleet.restart();
  EXPECT_EQ(fleet->begin(claim).id, wake.id);
  EXPECT_EQ(fleet->begin(claim).endings.size(), 1U);

  const Acknowledge ack{.id = "a", .tasks = {{"t"}}};
  fleet->acknowledge(ack);
  EXPECT_EQ(fleet->finish(finish).position, finished.position);
  EXPECT_FALSE(fleet->finish(finish).duplicate);
  fleet.finish("t", kBlocked);
  EXPECT_FALSE(fleet->acknowledge(ack).at(0).duplicate);
  EXPECT_EQ(fleet.status("t").open.size(), 1U);

  EXPECT_EQ(code_of([&] { fleet->finish({.id = "f", .task = "u", .state = kFailed}); }), Code::kConflict);
  EXPECT_EQ(code_of([&] { fleet->finish({.id = "f", .task = "t", .state = kDone}); }), Code::kConflict);
  EXPECT_EQ(code_of([&] { fleet->finish({.id = "a", .task = "t", .state = kDone}); }), Code::kConflict);
}

TEST(Groups, ShareASyncAndEachGetsItsOwnAnswer) {
  Fleet fleet;
  std::vector<Finish> requests;
  requests.reserve(60);
  for (int i = 0; i < 60; ++i) requests.push_back({.task = "t" + std::to_string(i), .state = kFailed});
  requests[7].state = kRunning;
  requests[9].reason = std::string(kMaxEventBytes, 'x');
  const auto outcomes = fleet->finish_together(requests);
  EXPECT_EQ(fleet.disk.store->activity().syncs, 1U);
  for (std::size_t i = 0; i < requests.size(); ++i) {
    SCOPED_TRACE(i);
    if (i == 7 || i == 9) {
      EXPECT_EQ(outcomes[i].error.value().code(), Code::kInvalid);
    } else {
      EXPECT_EQ(outcomes[i].reply.value().position, fleet.status(requests[i].task).position);
    }
  }
}

TEST(Groups, LetARequestSeeTheEarlierOnesForItsTaskOrWithItsId) {
  Fleet fleet;
  const Finish first{.id = "a", .task = "t", .state = kFailed, .reason = "QC"};
  const auto outcomes = fleet->finish_together({first,
                                                {.id = "b", .task = "t", .state = kFailed, .reason = "QC"},
                                                first,
                                                {.id = "a", .task = "u", .state = kFailed},
                                                {.id = "c", .task = "t", .state = kDone}});
  EXPECT_TRUE(outcomes[1].reply.value().duplicate);
  EXPECT_FALSE(outcomes[2].reply.value().duplicate);
  for (const std::size_t i : {0U, 1U, 2U}) EXPECT_EQ(outcomes[i].reply.value().position, Position{2});
  EXPECT_EQ(outcomes[3].error.value().code(), Code::kConflict);
  EXPECT_EQ(fleet.status("t").state, kDone);
  EXPECT_EQ(fleet.status("t").open.size(), 2U);
}

TEST(Requests, OverSeveralTasksAreAllOrNothing) {
  Fleet fleet;
  fleet.finish("a");
  EXPECT_EQ(code_of([&] { fleet->acknowledge({.tasks = {{"a"}, {"typo"}}}); }), Code::kNotFound);
  EXPECT_EQ(code_of([&] { fleet->acknowledge({.tasks = {{"a"}}, .executor = "a"}); }), Code::kInvalid);
  EXPECT_EQ(fleet.status("a").pickup, Pickup::kOwed);
}

TEST(Status, IgnoresOtherPeoplesTaskEvents) {
  Fleet fleet;
  fleet.disk.append(event("1", "t", "task.done", R"({"attempt":1})"));
  EXPECT_THAT(fleet->query({.tasks = {"t"}}).missing, ElementsAre("t"));
}

TEST(Inbox, PagesFailuresFirstThenOldestFirst) {
  Fleet fleet;
  fleet.finish("d");
  fleet.finish("c", kBlocked);
  fleet->maintain();
  fleet.finish("b");
  fleet.finish("a", kFailed);
  std::vector<std::string> order;
  for (std::optional<std::string> after = ""; after;) {
    const StatusPage page = fleet->query({.inbox = true, .after = *after, .limit = 3});
    for (const Status& status : page.tasks) order.push_back(status.task);
    after = page.next;
  }
  EXPECT_THAT(order, ElementsAre("c", "a", "d", "b"));
}

TEST(Wakes, AnOutcomeIsRecordedEvenAfterTheAcknowledgementAndNeverUndoesIt) {
  Fleet fleet;
  fleet.finish("t");
  const Wake wake = fleet.send(std::nullopt);
  fleet->acknowledge({.wake = wake.id});
  EXPECT_EQ(fleet->due({}).in_flight.size(), 1U);
  fleet->report({.wake = wake.id, .outcome = Outcome::kFailed});
  EXPECT_EQ(Record(fleet.disk.lines().back()).type(), "task.wake_failed");
  EXPECT_EQ(fleet.status("t").pickup, Pickup::kAcked);
  EXPECT_THAT(fleet->due({}).in_flight, IsEmpty());
  EXPECT_THAT(fleet->due({}).due, IsEmpty());
}

TEST(Wakes, ARetryKeepsItsIdLessWhatWasAcknowledged) {
  Fleet fleet;
  fleet.finish("a");
  fleet.finish("b");
  const Wake first = fleet.send(Outcome::kFailed);
  EXPECT_EQ(fleet->due({}).next, fleet.disk.clock.now() + 1s);
  EXPECT_THAT(fleet->due({}).due, IsEmpty());
  fleet.ack("a");
  fleet.disk.clock.advance(-1h);  // A clock that steps back does not put the retry off for an hour.
  const Wake second = fleet.send(Outcome::kSent);
  EXPECT_EQ(second.id, first.id);
  EXPECT_EQ(second.failures, 1U);
  EXPECT_THAT(second.tasks, ElementsAre("b"));
}

TEST(Wakes, TheHourlyCapRefillsEvenlyAndChargesNothingForAFailure) {
  Fleet fleet;
  const WakePolicy policy{.batch = 1, .wakes_per_hour = 2};
  for (const char* task : {"a", "b", "c", "d"}) fleet.finish(task);
  const Time start = fleet.disk.clock.now();
  fleet.send(Outcome::kFailed, policy);
  fleet.send(Outcome::kSent, policy);
  fleet.send(Outcome::kUncertain, policy);
  fleet.restart();
  EXPECT_THAT(fleet->due(policy).capped, ElementsAre("d", "a"));
  EXPECT_EQ(fleet->due(policy).next, start + 30min);
  EXPECT_THAT(fleet->begin({.wake = {.tasks = {"d"}}, .policy = policy}).tasks, IsEmpty());
  fleet.disk.clock.advance(30min - 1ms);
  EXPECT_THAT(fleet->due(policy).due, IsEmpty());
  fleet.disk.clock.advance(1ms);
  EXPECT_EQ(fleet->due(policy).due.size(), 1U);
}

TEST(Wakes, AcknowledgingARetryLeavesOpenWhatItDidNotCarry) {
  Fleet fleet;
  fleet.finish("a");
  fleet.finish("b");
  fleet.send(Outcome::kFailed);
  fleet->requeue({.tasks = {"b"}});
  fleet.disk.clock.advance(1s);
  const Wake retry = fleet->begin({.wake = fleet->due({}).due.back()});
  fleet->report({.wake = retry.id, .outcome = Outcome::kSent});
  ASSERT_THAT(retry.tasks, ElementsAre("a"));
  fleet->acknowledge({.wake = retry.id});
  EXPECT_EQ(fleet.status("a").pickup, Pickup::kAcked);
  EXPECT_EQ(fleet.status("b").pickup, Pickup::kOwed);
}

TEST(Wakes, AnEndingEarnsOneReminderAndEitherWakeClearsIt) {
  Fleet fleet;
  fleet.finish("t");
  const Wake first = fleet.send(Outcome::kUncertain);
  fleet.disk.clock.advance(1h);
  EXPECT_THAT(fleet->due({.remind = 0s}).due, IsEmpty());
  EXPECT_TRUE(fleet.send(Outcome::kFailed).reminder);
  fleet.disk.clock.advance(1s);
  EXPECT_TRUE(fleet.send(Outcome::kSent).reminder);
  fleet.disk.clock.advance(100h);
  EXPECT_THAT(fleet->due({}).due, IsEmpty());
  fleet->acknowledge({.wake = first.id});
  EXPECT_EQ(fleet.status("t").pickup, Pickup::kAcked);
}

TEST(Attempts, ADeathNeverFollowsAnEndingOrMissesAProcess) {
  Fleet fleet;
  fleet->start({.task = "t", .process = ProcessId{.pid = 1}});
  fleet->attach({.task = "t", .process = {.pid = 2}});
  EXPECT_TRUE(fleet->exited({.task = "t", .attempt = Attempt{1}, .processes = 1}).duplicate);
  fleet->start({.task = "t", .process = ProcessId{.pid = 3}});
  EXPECT_EQ(fleet->watched_attempts().size(), 2U);
  EXPECT_FALSE(fleet->exited({.task = "t", .attempt = Attempt{1}, .processes = 2}).duplicate);
  EXPECT_EQ(fleet.status("t").state, kRunning);
  fleet.finish("t");
  EXPECT_TRUE(fleet->exited({.task = "t", .attempt = Attempt{2}}).duplicate);
  EXPECT_THAT(fleet->watched_attempts(), ::testing::IsEmpty());
  EXPECT_EQ(fleet.status("t").open.size(), 2U);
}

TEST(Attempts, ADeadlineAlertsOnceAndTheEndingTakesItsPlace) {
  Fleet fleet;
  fleet->start({.task = "t", .deadline = 1min});
  fleet->alert_if_overdue("t", Attempt{1});
  EXPECT_EQ(fleet.status("t").pickup, Pickup::kNone);
  fleet.disk.clock.advance(1min);
  for (int i = 0; i < 2; ++i) fleet->alert_if_overdue("t", Attempt{1});
  EXPECT_EQ(fleet.status("t").state, kRunning);
  EXPECT_EQ(fleet.send(Outcome::kSent).endings.at(0).reason, "overdue: no ending within 1m");
  EXPECT_EQ(fleet->summary().tasks, 1U);
  fleet.finish("t");
  EXPECT_THAT(fleet.status("t").open, ::testing::ElementsAre(::testing::Field(&OpenEnding::state, kDone)));
}

TEST(Attempts, AFinishThatArrivesLateEndsTheAttemptOfItsTime) {
  Fleet fleet;
  fleet->start({.task = "t", .schedule_id = "abc"});
  const Time then = fleet.disk.clock.now() + 1s;
  fleet.disk.clock.advance(1min);
  fleet->start({.task = "t"});
  EXPECT_EQ(fleet->finish({.task = "t", .state = kFailed, .time = then}).attempt, Attempt{1});
  const Status status = fleet.status("t");
  EXPECT_EQ(status.state, kRunning);
  EXPECT_EQ(status.open.at(0).time, then);
  EXPECT_EQ(status.open.at(0).callback_context, CallbackContext::kDispatched);
}

TEST(PickupCursor, ReadsOnlyTheTasksThatItShows) {
  struct CountedState final : StateStore {
    explicit CountedState(StateStore& its_real) : real(its_real) {}
    std::optional<std::string> get(std::string_view key) override {
      ++reads;
      return real.get(key);
    }
    void scan(std::string_view prefix, std::string_view from, const EntrySink& sink) override {
      real.scan(prefix, from, [&](std::string_view key, std::string_view value) {
        ++reads;
        return sink(key, value);
      });
    }
    void write(const Changes& changes, Durability durability) override { real.write(changes, durability); }
    void erase_all(std::string_view prefix) override { real.erase_all(prefix); }

    StateStore& real;
    int reads = 0;
  };
  constexpr int kTasks = 100;
  Fleet fleet;
  CountedState state(fleet.disk.store->state());
  fleet.service.emplace(fleet.disk.log(), state, fleet.disk.clock);
  const Position retried = fleet.finish("retried").position;
  fleet.send(Outcome::kFailed);
  std::vector<Position> parked;
  parked.reserve(kTasks);
  for (int i = 0; i < kTasks; ++i) parked.push_back(fleet.finish("t" + std::to_string(i)).position);
  fleet->report(
      {.wake = fleet.send(std::nullopt, {.batch = kTasks}).id, .outcome = Outcome::kFailed, .parked = true});
  fleet->maintain();

  const BuiltIn pickup = fleet->subscribers().back();
  state.reads = 0;
  const CursorStatus status = pickup.status();
  EXPECT_EQ(status.position, retried - 1);
  EXPECT_EQ(status.held, kTasks + 1);
  EXPECT_EQ(status.parked, kTasks);
  const std::vector<Parked> page = pickup.parked(parked[49], 2);
  ASSERT_EQ(page.size(), 2U);
  EXPECT_EQ(page[0].stream, "t50");
  EXPECT_EQ(page[1].position, parked[51]);
  EXPECT_GT(state.reads, 0);
  EXPECT_LT(state.reads, kTasks / 2);

  for (const char* task : {"retried", "t0"}) fleet.ack(task);
  EXPECT_EQ(pickup.status().position, parked[1] - 1);
  EXPECT_EQ(pickup.status().held, kTasks - 1);
  fleet.service.reset();
}

}  // namespace
}  // namespace donelog::testing
