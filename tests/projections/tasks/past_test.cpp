#include <map>
#include <random>
#include <tuple>

#include <gtest/gtest.h>

#include "engine/json/codec.h"
#include "engine/log/moment.h"
#include "projections/tasks/views/erasure.h"
#include "tests/projections/tasks/random_requests.h"

namespace donelog::testing {
namespace {

// Every page of the answer, a task on each line.
std::string answer_to(Fleet& fleet, StatusQuery query) {
  std::string lines;
  while (true) {
    const StatusPage page = fleet->query(query);
    for (const Status& status : page.tasks) lines += json::encode(status) + '\n';
    for (const std::string& task : page.missing) lines += "no " + task + '\n';
    if (!page.next) return lines;
    query.after = *page.next;
  }
}

std::vector<std::string> answers(Fleet& fleet, std::optional<Position> as_of) {
  return {answer_to(fleet, {.limit = 4, .as_of = as_of}),
          answer_to(fleet, {.tasks = {"t5", "t0", "t2"}, .as_of = as_of}),
          answer_to(fleet, {.state = TaskState::kFailed, .as_of = as_of}),
          answer_to(fleet, {.inbox = true, .limit = 2, .as_of = as_of}),
          answer_to(fleet, {.inbox = true, .skip_adopted = true, .as_of = as_of})};
}

TEST(AsOf, EachPositionEqualsTheStateThatWasSeenLiveThen) {
  const std::uint64_t first = seed_or(1);
  for (std::uint64_t seed = first; seed < first + 3; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937_64 random(seed);
    Fleet fleet;
    // It gets the records one at a time, so it is live even between those of one request.
    Fleet witness;
    std::vector<std::vector<std::string>> seen{answers(witness, {})};
    std::map<Time, Position> heads;
    for (int step = 0; step < 150; ++step) {
      fleet.disk.clock.advance(1s);
      code_of([&] { act_at_random(fleet, random); });
      for (const std::string& line : fleet.disk.lines({.from = Position{seen.size()}})) {
        witness.disk.append(Event::parse(Record(line).event().text()));
        seen.push_back(answers(witness, {}));
      }
      ASSERT_EQ(answers(fleet, {}), seen.back());
      heads[fleet.disk.clock.now()] = fleet.disk.log().head();
    }
    ASSERT_GT(seen.size(), 100U);
    fleet.restart();
    for (std::uint64_t position = 0; position < seen.size(); ++position)
      ASSERT_EQ(answers(fleet, Position{position}), seen[position]) << "position " << position;
    for (const auto& [time, head] : heads) ASSERT_EQ(moment_at(fleet.disk.log(), time).position, head);
    EXPECT_EQ(code_of([&] { answers(fleet, Position{seen.size()}); }), Code::kInvalid);
  }
}

TEST(Rebuild, LeavesTheStateOfAnyHistoryAsItWas) {
  const std::uint64_t first = seed_or(1);
  for (std::uint64_t seed = first; seed < first + 3; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937_64 random(seed);
    Fleet fleet;
    const auto state = [&] {
      const DueWakes plan = fleet->due({.batch = 1, .wakes_per_hour = 0, .remind = 5s});
      return std::tuple(answers(fleet, {}), plan.due.size(), plan.in_flight.size());
    };
    for (int step = 1; step <= 200; ++step) {
      fleet.disk.clock.advance(1s);
      code_of([&] { act_at_random(fleet, random); });
      if (step % 20 != 0) continue;
      const Position secret{1 + random() % number(fleet.disk.log().head())};
      code_of([&] { fleet.disk.store->redact(erasures_for(fleet.disk.log(), secret).list, "a secret"); });
      const auto before = state();
      fleet.disk.store->rebuild_indexes();
      fleet->rebuild(no_progress);
      ASSERT_EQ(state(), before) << "step " << step;
    }
    EXPECT_GT(fleet.disk.store->verify().stubs, 0U);
  }
}

TEST(AsOf, ALargeInboxIsOrderedOverSeveralPagesWhateverOthersAskMeanwhile) {
  Fleet fleet;
  Ingest ingest;
  for (int i = 0; i < 10'100; ++i) {
    const std::string task = "t" + std::to_string(i);
    ingest.files.push_back({.task = task,
                            .name = task + ".done",
                            .sha256 = std::string(64, 'a'),
                            .time = fleet.disk.clock.now(),
                            .state = i % 9 == 0 ? TaskState::kFailed : TaskState::kDone,
                            .wake = i % 50 == 0});
  }
  fleet->ingest(ingest);
  const Position then = fleet.disk.log().head();
  const std::string live = answer_to(fleet, {.inbox = true});
  fleet.ack("t0");
  fleet.finish("t50", TaskState::kFailed);
  ASSERT_NE(answer_to(fleet, {.inbox = true}), live);

  const StatusPage paused = fleet->query({.inbox = true, .as_of = then});
  ASSERT_TRUE(paused.tasks.empty() && paused.next);
  for (std::uint64_t other = 0; other < 4; ++other) fleet->query({.inbox = true, .as_of = Position{other}});
  const StatusQuery rest{.inbox = true, .after = paused.next.value_or(""), .as_of = then};
  EXPECT_FALSE(fleet->query(rest).tasks.empty());
  EXPECT_EQ(answer_to(fleet, rest), live);
  fleet.restart_service();
  EXPECT_EQ(answer_to(fleet, {.inbox = true, .as_of = then}), live);
}

}  // namespace
}  // namespace donelog::testing
