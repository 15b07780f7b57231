// Who sends a fleet's wakes, and what one machine's facts mean on another.

#include <gmock/gmock.h>

#include "projections/tasks/views/audit/audit.h"
#include "projections/wakes/holdups/briefing.h"
#include "projections/wakes/holdups/holdups.h"
#include "projections/wakes/runner/runner.h"
#include "tests/projections/fleet/machines.h"

namespace donelog::testing {
namespace {

using enum Standing;
using enum TaskState;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

const ProcessId kProcess{"a boot that is over", 1, 7, 1};

std::vector<std::string> due_on(Machine& machine) {
  std::vector<std::string> tasks;
  for (const Wake& wake : machine->due({}).due)
    tasks.insert(tasks.end(), wake.tasks.begin(), wake.tasks.end());
  return tasks;
}

struct NewFleet : ::testing::Test {
  void relay() { settle(stream, {&a, &b, &c}); }
  void join_all() {
    for (Machine* machine : {&a, &b, &c}) machine->join();
    relay();
  }

  Machine a{"a"};
  Machine b{"b"};
  Machine c{"c"};
  SharedStream stream;
};

// `a` sends.
struct SendingFleet : NewFleet {
  SendingFleet() {
    join_all();
    a.choose("a");
    relay();
  }
};

TEST_F(NewFleet, JoinsOnceAndOnlyOneFleet) {
  a.finish("t");
  EXPECT_EQ(a.status("t").machine, std::nullopt);
  EXPECT_THAT(due_on(a), ElementsAre("t"));
  a.join();
  const Position head = a.disk.log().head();
  a.join();
  EXPECT_EQ(a->join({"agents"}).role->machine, "a");
  EXPECT_EQ(code_of([&] { a->join({"others", "a"}); }), Code::kConflict);
  EXPECT_EQ(code_of([&] { a->join({"agents", "two words"}); }), Code::kInvalid);
  EXPECT_EQ(a.disk.log().head(), head);
  EXPECT_EQ(a.status("t").machine, "a");
  EXPECT_EQ(a.standing(), kUnchosen);
  EXPECT_THAT(due_on(a), IsEmpty());
  EXPECT_THAT(a->begin({.wake = {.tasks = {"t"}}}).tasks, IsEmpty());
  EXPECT_NE(b->join({"agents"}).role->machine, "");
}

TEST_F(NewFleet, SendsOnlyOnceTheClaimIsReadBack) {
  join_all();
  a.finish("t");
  EXPECT_EQ(code_of([&] { a.choose("b"); }), Code::kConflict);
  EXPECT_EQ(code_of([&] { a.choose("z"); }), Code::kNotFound);
  a.choose("A");
  const Event joined = a.event_at(Position{1});
  a->caught_up({joined.source(), joined.id()});
  EXPECT_EQ(a.standing(), kPending);
  EXPECT_THAT(due_on(a), IsEmpty());
  relay();
  EXPECT_THAT(due_on(a), ElementsAre("t"));
  EXPECT_EQ(b.standing(), kStandby);
  EXPECT_THAT(due_on(b), IsEmpty());
  EXPECT_EQ(code_of([&] { b.choose("b"); }), Code::kConflict);
}

TEST_F(NewFleet, LetsNeitherOfTwoRivalsBegin) {
  join_all();
  c.finish("t");
  for (Machine* rival : {&a, &b}) {
    rival->choose(rival->name);
    rival->publish(stream);
  }
  relay();
  for (Machine* machine : {&a, &b, &c}) {
    EXPECT_EQ(machine->standing(), kContested);
    EXPECT_THAT(due_on(*machine), IsEmpty());
  }
  b.choose("b");
  relay();
  EXPECT_THAT(due_on(b), ElementsAre("t")) << "both gave way, so nothing is in doubt";
}

TEST_F(NewFleet, StopsBothIfTwoBeganOnDifferentStreams) {
  SharedStream lost;
  for (const auto& [machine, its_stream] : {std::pair(&a, &lost), std::pair(&b, &stream)}) {
    machine->join();
    machine->choose(machine->name);
    settle(*its_stream, {machine});
    EXPECT_EQ(machine->standing(), kSender);
  }
  a.place = 0;
  settle(stream, {&a, &b});
  EXPECT_EQ(a.standing(), kContested);
  EXPECT_EQ(b.standing(), kContested);
  EXPECT_EQ(code_of([&] { b.choose("b"); }), Code::kConflict);
  b.choose("b", /*force=*/true);
  settle(stream, {&a, &b});
  EXPECT_EQ(a->fleet().role->sender, "b");
}

TEST_F(SendingFleet, IsNotStoppedByALateFirstClaim) {
  Machine d("d");
  d.join();
  d.choose("d");
  d.publish(stream);
  a.read(stream);
  EXPECT_EQ(a.standing(), kSender);
  d.finish("t");
  settle(stream, {&a, &d});
  EXPECT_EQ(d.standing(), kStandby);
  EXPECT_THAT(due_on(a), ElementsAre("t"));
}

TEST_F(SendingFleet, DoesNotRepeatWhatAStoreSentBeforeItJoined) {
  Machine d("d");
  d.finish("sent");
  d.send(Outcome::kSent);
  d.finish("owed");
  d.join();
  d.publish(stream, 2);
  a.read(stream);
  EXPECT_EQ(a.status("sent").open.at(0).awaits, d.disk.log().id());
  EXPECT_THAT(due_on(a), IsEmpty());
  EXPECT_THAT(a->begin({.wake = {.tasks = {"sent"}}}).tasks, IsEmpty());
  const auto read_inbox = [&](const StatusQuery& query) { return a->query(query); };
  EXPECT_THAT(render_briefing(a->summary(), read_inbox, a.disk.path, a.disk.clock.now(), 9000),
              HasSubstr("A wake is held back"));
  settle(stream, {&a, &d});
  EXPECT_THAT(due_on(a), ElementsAre("owed"));
}

TEST_F(SendingFleet, HandsOverAfterItsLastWake) {
  c.finish("sent");
  relay();
  const Wake wake = a.send(std::nullopt);
  EXPECT_EQ(code_of([&] { a.choose("b"); }), Code::kConflict);
  a->report({.wake = wake.id, .outcome = Outcome::kSent});
  a.finish("owed");
  a.choose("b");
  EXPECT_THAT(due_on(a), IsEmpty());
  settle(stream, {&a, &b});
  EXPECT_THAT(due_on(b), ElementsAre("owed"));

  // Were the second hand-over enough, `c` would send for what it last saw as owed.
  b.choose("c");
  for (const Event& event : b.events()) {
    if (event.source() == b.source()) c.disk.append(event);
  }
  EXPECT_EQ(c.standing(), kPending);
  relay();
  EXPECT_THAT(due_on(c), ElementsAre("owed"));
}

TEST_F(SendingFleet, DoubtsWhatALostSenderMayHaveSent) {
  c.finish("shared");
  relay();
  a.finish("apart");
  a.send(Outcome::kSent);
  a.finish("unsent");
  b.choose("b", /*force=*/true);
  settle(stream, {&b, &c});
  EXPECT_EQ(b.standing(), kSender);
  EXPECT_EQ(b.status("shared").pickup, Pickup::kUncertain);
  EXPECT_THAT(due_on(b), IsEmpty());
  b->requeue({.tasks = {"shared"}});
  b.send(Outcome::kSent);

  a.publish(stream, 2);
  b.read(stream);
  EXPECT_EQ(b.status("apart").open.at(0).awaits, "a");
  EXPECT_THAT(due_on(b), IsEmpty());
  relay();
  EXPECT_EQ(a.standing(), kStandby);
  EXPECT_THAT(due_on(b), ElementsAre("unsent"));

  std::vector<std::string> doubled;
  audit(c.disk.log(), {}, [&](const AuditException& one) {
    if (one.kind != ExceptionKind::kWokenAgain) return;
    for (const WakeDelivery& wake : one.wakes) doubled.push_back(one.task + " from " + wake.machine.value());
  });
  EXPECT_THAT(doubled, ::testing::UnorderedElementsAre("shared from a", "shared from b"));
}

TEST_F(SendingFleet, HoldsAnOlderEndingThatArrivesAfterATakeOver) {
  c.finish("old");
  settle(stream, {&a, &c});
  a.send(Outcome::kSent);
  // The sender is lost, and with it the stream.
  stream.clear();
  b.place = c.place = 0;
  for (Machine* machine : {&b, &c}) machine->disk.clock.advance(1min);
  b.choose("b", /*force=*/true);
  settle(stream, {&b});
  ASSERT_EQ(b.standing(), kSender);

  c.finish("new");
  settle(stream, {&b, &c});
  EXPECT_THAT(due_on(b), ElementsAre("new"));
  EXPECT_EQ(b.status("old").open.at(0).awaits, "a");
  EXPECT_THAT(b->due({}).withheld, ElementsAre(::testing::Field(&Withheld::awaits, "a")));
  b->requeue({.tasks = {"old"}});
  EXPECT_THAT(due_on(b), ::testing::UnorderedElementsAre("new", "old"));
}

TEST_F(SendingFleet, KeepsItsWorkWhenAReplacedSendersFailuresArrive) {
  c.finish("t");
  relay();
  for (int tries = 0; tries < 5; ++tries, a.disk.clock.advance(1min)) a.send(Outcome::kFailed);
  b.choose("b", /*force=*/true);
  settle(stream, {&b, &c});
  b->requeue({.tasks = {"t"}});
  b.send(Outcome::kSent);
  relay();
  EXPECT_EQ(a.status("t").pickup, Pickup::kSent);
}

TEST_F(SendingFleet, LeavesAnotherMachinesWakeToIt) {
  struct NeverSender final : Sender {
    Sent send(const Wake& /*wake*/, const std::string& /*prompt*/, const Keys& /*keys*/) override {
      ADD_FAILURE() << "it sent a wake";
      return {};
    }
  } sender;
  b.finish("flying");
  relay();
  const Wake wake = a.send(std::nullopt);
  b.finish("owed");
  relay();
  const PickupSettings settings{.store = b.disk.path, .enable_file = b.disk.scratch / "on"};
  write_file(settings.enable_file, "enabled\n");
  std::vector<std::string> said;
  const Pass pass =
      Runner(*b.service, sender, settings, [&](std::span<const Verdict> verdicts) {
        for (const Verdict& one : verdicts)
          said.push_back(std::string(name_of(one.verdict)) + " " + one.task + ": " + one.reason);
      }).pass();
  EXPECT_THAT(said, ElementsAre("NOOP_NOT_SENDER owed: a sends the fleet's wakes"));
  b->report({.wake = wake.id});
  EXPECT_EQ(b.status("flying").pickup, Pickup::kBuilt);
  EXPECT_EQ(code_of([&] { b->requeue({.tasks = {"flying"}}); }), Code::kConflict);

  const auto first_cause = [&](const std::optional<Role>& role) {
    return holdups_of(b.status("owed"), circumstances_of(b.disk.path, b.disk.clock.now(), {.role = role}))
        .at(0)
        .cause;
  };
  EXPECT_EQ(first_cause(b->summary().role), Cause::kSentElsewhere);
  Heartbeat heartbeat(b.disk.path, {.enable_file = settings.enable_file}, b.disk.clock);
  heartbeat.after_pass(false, {}, pass.standby);
  EXPECT_EQ(first_cause(std::nullopt), Cause::kSentElsewhere);
}

TEST_F(SendingFleet, IsANewWriterAfterARestore) {
  a->start({.task = "run", .process = kProcess});
  a.finish("t");
  a.back_up();
  a.send(Outcome::kSent);
  a->finish({.id = "request", .task = "run", .state = kDone});
  relay();
  a.restore();
  EXPECT_EQ(a.standing(), kOutside);
  EXPECT_EQ(a.status("run").state, kRunning);
  a->finish({.id = "request", .task = "other", .state = kDone});
  a.join();
  a.read(stream, 1);
  EXPECT_THAT(a->watched_attempts(), IsEmpty());
  relay();

  for (Machine* machine : {&a, &b}) {
    EXPECT_EQ(machine->status("t").pickup, Pickup::kSent);
    EXPECT_EQ(machine->status("run").open.size(), 1U);
    EXPECT_EQ(machine->status("other").state, kDone);
    EXPECT_EQ((*machine)->fleet().members.size(), 3U);
  }
  EXPECT_THAT(due_on(a), IsEmpty());
  EXPECT_EQ(code_of([&] { a.choose("a"); }), Code::kConflict);
  a.choose("a", /*force=*/true);
  relay();
  a.finish("new");
  EXPECT_THAT(due_on(a), ElementsAre("new"));
}

TEST_F(SendingFleet, RepeatsNoWakeOfAStandbyThatLeftAndCameBack) {
  c.finish("shared");
  relay();
  EXPECT_FALSE(b->leave().role);
  const Position head = b.disk.log().head();
  b->leave();
  EXPECT_EQ(b.disk.log().head(), head);
  EXPECT_EQ(b.status("shared").pickup, Pickup::kUncertain);
  EXPECT_EQ(code_of([&] { b.choose("b"); }), Code::kConflict);
  EXPECT_EQ(code_of([&] { b->join({"others"}); }), Code::kConflict);
  b.finish("alone");
  EXPECT_THAT(b.send(Outcome::kSent).tasks, ElementsAre("alone"));
  EXPECT_THAT(a.send(Outcome::kSent).tasks, ElementsAre("shared"));
  b.finish("owed");
  b.join();
  EXPECT_THAT(due_on(b), IsEmpty());

  b.publish(stream);
  while (a.place + 1 < stream.size()) {
    a.read(stream, 1);
    EXPECT_THAT(due_on(a), IsEmpty());
  }
  relay();
  EXPECT_THAT(due_on(a), ElementsAre("owed"));
  EXPECT_EQ(b.status("shared").pickup, Pickup::kSent);
}

TEST_F(SendingFleet, KeepsItsDebtsWhenItLeavesAndItsTermUntilItIsBack) {
  Machine d("d");
  d.finish("held");
  d.publish(stream);
  c.finish("shared");
  relay();
  a->leave();
  EXPECT_EQ(a.status("held").pickup, Pickup::kUncertain);
  EXPECT_THAT(a.send(Outcome::kSent).tasks, ElementsAre("shared"));
  a.join();
  a.publish(stream, 2);
  b.read(stream);
  EXPECT_EQ(code_of([&] { b.choose("b"); }), Code::kConflict) << "a's wake has yet to arrive";
  relay();
  for (Machine* machine : {&a, &b}) EXPECT_EQ(machine->standing(), kUnchosen);
  c.finish("owed");
  b.choose("b");
  relay();
  EXPECT_THAT(due_on(b), ElementsAre("owed"));
}

TEST_F(SendingFleet, StaysOutThroughARestore) {
  b->leave();
  b.finish("before");
  b.back_up();
  b.restore();
  b.finish("after");
  EXPECT_EQ(b.status("before").pickup, Pickup::kUncertain);
  EXPECT_THAT(due_on(b), ElementsAre("after"));

  c.back_up();
  c.restore();
  c->leave();
  c.finish("t");
  EXPECT_THAT(due_on(c), ElementsAre("t"));
}

TEST_F(SendingFleet, TellsApartTwoRunsOfOneAttempt) {
  for (Machine* machine : {&a, &b, &c}) (*machine)->start({.task = "t", .process = kProcess});
  a.finish("t");
  relay();
  EXPECT_EQ(a.status("t").state, kRunning);
  EXPECT_THAT(a->watched_attempts(), IsEmpty());
  EXPECT_TRUE(a.finish("t").duplicate);
  EXPECT_FALSE(b.finish("t").duplicate);
  relay();
  EXPECT_EQ(a.status("t").machine, "c");
  EXPECT_FALSE(c->exited({.task = "t", .attempt = c->watched_attempts().at(0).attempt}).duplicate);
  relay();
  EXPECT_EQ(a.status("t").state, kDied);
  EXPECT_EQ(a.status("t").open.size(), 3U);
}

TEST_F(SendingFleet, LeavesARunsProcessToItsMachine) {
  b->start({.task = "t", .process = kProcess, .deadline = 1s});
  relay();
  a.disk.clock.advance(1h);
  const Position head = a.disk.log().head();
  EXPECT_THAT(a->watched_attempts(), IsEmpty());
  a->alert_if_overdue("t", Attempt{1});
  a->exited({.task = "t", .attempt = Attempt{1}});
  EXPECT_EQ(code_of([&] { a->attach({.task = "t", .process = kProcess}); }), Code::kNotFound);
  EXPECT_EQ(a.disk.log().head(), head);
  EXPECT_THAT(a->history("t").at(0).text, ::testing::StartsWith("[b] Attempt 1 started"));

  // A person who names the attempt does end it, and a death that raced with that gives way.
  a->finish({.task = "t", .state = kDone, .attempt = Attempt{1}});
  b->attach({.task = "t", .process = {"a boot that is over", 1, 8, 1}});
  b->exited({.task = "t", .attempt = Attempt{1}});
  relay();
  EXPECT_EQ(c.status("t").state, kDone);
  EXPECT_EQ(c.status("t").open.size(), 2U);
}

TEST_F(SendingFleet, KeepsAClosedEndingForAStartThatHasYetToArrive) {
  a->start({.task = "t", .process = kProcess});
  settle(stream, {&a, &b});
  b->finish({.task = "t", .state = kDone, .attempt = Attempt{1}, .wake = false});
  b.finish("t", kFailed);
  for (const Event& event : b.events()) {
    if (event.source() == b.source()) c.disk.append(event);
  }
  relay();
  EXPECT_EQ(a.status("t").state, kFailed);
  EXPECT_EQ(c.status("t").state, kFailed);
}

TEST_F(SendingFleet, FollowsATaskThatIsRetriedElsewhere) {
  a->start({.task = "t"});
  b.finish("t", kFailed);
  relay();
  EXPECT_EQ(a.status("t").state, kFailed) << "a start with no process is tied to no machine";
  c->start({.task = "t", .process = kProcess});
  relay();
  EXPECT_TRUE(b.finish("t", kFailed).duplicate);
  c.finish("t");
  relay();
  EXPECT_EQ(a.status("t").attempt, Attempt{2});
  EXPECT_EQ(a.status("t").state, kDone);
}

TEST_F(SendingFleet, JudgesAMarkerByItsOwnMachinesEndings) {
  const Time written = b.disk.clock.now();
  a.disk.clock.advance(1h);
  a.finish("t", kFailed);
  relay();
  const auto read = [&](const char* name, FileKind kind, Time time) {
    return b
        ->ingest({{{.task = "t", .name = name, .sha256 = std::string(64, 'a'), .time = time, .kind = kind}}})
        .at(0)
        .outcome;
  };
  EXPECT_EQ(read("t.done", FileKind::kEnding, written), FileOutcome::kOwed);
  b.disk.clock.advance(2h);
  read("t.done.clear", FileKind::kHandled, b.disk.clock.now());
  ASSERT_EQ(b.status("t").open.size(), 1U);
  EXPECT_EQ(b.status("t").open[0].machine, "a");
}

}  // namespace
}  // namespace donelog::testing
