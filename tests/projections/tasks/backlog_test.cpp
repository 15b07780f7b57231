// A task with more open endings, attempts or processes than one value should hold.

#include <gmock/gmock.h>

#include "engine/json/codec.h"
#include "engine/subscription/local_cursors.h"
#include "tests/projections/tasks/fleet.h"

namespace donelog::testing {
namespace {

using enum TaskState;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::SizeIs;

// The real state, with a count of the bytes that pass.
struct MeteredState final : StateStore {
  explicit MeteredState(StateStore& its_real) : real(its_real) {}
  std::optional<std::string> get(std::string_view key) override {
    auto value = real.get(key);
    bytes += value ? value->size() : 0;
    return value;
  }
  void scan(std::string_view prefix, std::string_view from, const EntrySink& sink) override {
    real.scan(prefix, from, [&](std::string_view key, std::string_view value) {
      bytes += value.size();
      return sink(key, value);
    });
  }
  void write(const Changes& changes, Durability durability) override {
    for (const auto& [key, value] : changes) bytes += key.size() + value.value_or("").size();
    real.write(changes, durability);
  }
  void erase_all(std::string_view prefix) override { real.erase_all(prefix); }

  StateStore& real;
  std::size_t bytes = 0;
};

std::vector<Position> run_often(Fleet& fleet, int attempts, TaskState state = kDone) {
  std::vector<Position> endings;
  for (int i = 0; i < attempts; ++i) {
    fleet->start({.task = "cron"});
    endings.push_back(fleet.finish("cron", state).position);
  }
  return endings;
}

TEST(Backlog, AnAttemptAndItsWakeReadAndWriteNoMoreAsEndingsPileUp) {
  Fleet fleet;
  MeteredState state(fleet.disk.store->state());
  fleet.service.emplace(fleet.disk.log(), state, fleet.disk.clock);
  const auto cost_after = [&](int attempts) {
    run_often(fleet, attempts);
    fleet.send(Outcome::kSent);
    fleet->maintain();
    state.bytes = 0;
    run_often(fleet, 1);
    fleet.send(Outcome::kSent);
    fleet->query({.inbox = true, .endings = 5});
    fleet->summary();
    fleet->subscribers().back().status();
    fleet->maintain();
    return state.bytes;
  };
  const std::size_t few = cost_after(100);
  EXPECT_LT(cost_after(900), few * 11 / 10);
  fleet.service.reset();
}

TEST(Backlog, IsListedAndAcknowledgedByPositionThenAndNow) {
  Fleet fleet;
  const std::vector<Position> endings = run_often(fleet, 300);
  const Status brief = fleet->query({.tasks = {"cron"}, .endings = 5}).tasks.at(0);
  EXPECT_EQ(brief.open_count, 300U);
  EXPECT_LT(brief.open.size(), 50U);
  EXPECT_EQ(brief.open.at(4).position, endings[4]);
  EXPECT_EQ(brief.open.back().position, endings.back());

  const std::string whole = json::encode(fleet.status("cron"));
  const Position before = fleet.disk.log().head();
  EXPECT_EQ(json::encode(fleet->query({.inbox = true, .as_of = before}).tasks.at(0)), whole);
  EXPECT_THAT(error_of([&] { fleet->acknowledge({.tasks = {{"cron"}}}); })->what(),
              HasSubstr("300 open endings"));
  EXPECT_EQ(fleet->acknowledge({.tasks = {{"cron", endings[9]}, {"cron", endings[249]}}}).at(0).open, 50U);
  EXPECT_EQ(fleet.status("cron").open.at(0).position, endings[250]);
  EXPECT_EQ(json::encode(fleet->query({.tasks = {"cron"}, .as_of = before}).tasks.at(0)), whole);
}

TEST(Backlog, KeepsATaskInTheInboxWhenOnlyItIsOpen) {
  Fleet fleet;
  fleet->finish({.task = "cron", .state = kFailed, .wake = false});
  run_often(fleet, 100);
  fleet->acknowledge({.wake = fleet.send(Outcome::kSent).id});
  fleet.finish("other");
  EXPECT_THAT(fleet->query({.inbox = true}).tasks,
              ElementsAre(Field(&Status::task, "cron"), Field(&Status::task, "other")));
  EXPECT_EQ(fleet.status("cron").pickup, Pickup::kHeld);
  EXPECT_EQ(fleet->acknowledge({.tasks = {{"cron"}}}).at(0).open, 0U);
}

TEST(Backlog, IsParkedRetriedRemindedAndDoubtedWhole) {
  Fleet fleet;
  const std::vector<Position> endings = run_often(fleet, 450, kFailed);
  fleet->report({.wake = fleet.send(std::nullopt).id, .outcome = Outcome::kFailed, .parked = true});
  const BuiltIn pickup = fleet->subscribers().back();
  EXPECT_EQ(pickup.parked(endings[9], 1).at(0).position, endings[10]);
  EXPECT_EQ(pickup.retry({}), 450U);
  EXPECT_THAT(fleet.send(Outcome::kSent).endings, SizeIs(450));
  fleet.disk.clock.advance(1h);
  EXPECT_THAT(fleet.send(Outcome::kSent).endings, SizeIs(450));
  fleet->requeue({.tasks = {"cron"}});
  EXPECT_EQ(fleet->doubt_wakes(), 1U);
  EXPECT_THAT(fleet.status("cron").open, Each(Field(&OpenEnding::pickup, Pickup::kUncertain)));
}

TEST(Backlog, IsClearedByTheOldSystemsSignOfHandling) {
  Fleet fleet;
  run_often(fleet, 100);
  fleet->ingest({{{.task = "cron",
                   .name = "cron.done.clear",
                   .sha256 = std::string(64, 'a'),
                   .time = fleet.disk.clock.now(),
                   .kind = FileKind::kHandled}}});
  EXPECT_EQ(fleet->summary().tasks, 0U);
}

TEST(Backlog, ItsTextsAreCutPastSixteenMebibytes) {
  Fleet fleet;
  for (char c = 'a'; c < 'u'; ++c) fleet.finish("t", kFailed, std::string(1'000'000, c));
  const Wake wake = fleet.send(Outcome::kSent);
  ASSERT_THAT(wake.endings, SizeIs(20));
  EXPECT_THAT(wake.endings[15].reason, SizeIs(1'000'000));
  EXPECT_LT(wake.endings[16].reason.size(), 300U);
}

TEST(Attempts, TheOldestOfTooManyThatRunEndsAsUnknown) {
  Fleet fleet;
  for (int i = 0; i < 258; ++i) fleet->start({.task = "t", .process = ProcessId{.pid = 1}});
  const Status status = fleet.status("t");
  EXPECT_THAT(status.earlier, SizeIs(255));
  EXPECT_THAT(status.open,
              ElementsAre(Field(&OpenEnding::attempt, Attempt{1}), Field(&OpenEnding::attempt, Attempt{2})));
  EXPECT_THAT(status.open, Each(Field(&OpenEnding::state, kUnknown)));
}

TEST(Attempts, AProcessPastTheLimitIsRefused) {
  Fleet fleet;
  fleet->start({.task = "t"});
  for (int pid = 1; pid <= 1000; ++pid) fleet->attach({.task = "t", .process = {.pid = pid}});
  EXPECT_EQ(code_of([&] { fleet->attach({.task = "t", .process = {.pid = 1001}}); }), Code::kInvalid);
}

}  // namespace
}  // namespace donelog::testing
