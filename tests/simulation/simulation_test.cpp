#include "tests/simulation/simulation.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "engine/base/file.h"
#include "engine/base/text.h"
#include "engine/store/database.h"
#include "tests/simulation/world.h"
#include "tests/support/scratch.h"

namespace donelog::simulation {
namespace {

std::string replay;  // NOLINT: a signal handler reads it.

std::uint64_t crashes(const Tally& tally) {
  return tally.kills + tally.power_cuts;
}

void run(std::uint64_t seed, Tally& tally, int backlog = 0) {
  replay = fmt::format("Seed {0} failed. Replay it: tools/soak --replay {0}\n", seed);
  // Debian builds RocksDB with its assertions on.
  const auto before =
      std::signal(SIGABRT, [](int /*signal*/) { std::ignore = write_all(STDERR_FILENO, replay); });
  try {
    simulate(seed, tally, backlog);
  } catch (const std::exception& failure) {
    ADD_FAILURE() << failure.what() << '\n' << replay;
  }
  std::signal(SIGABRT, before);
}

// DONELOG_SEED is the first seed, and DONELOG_CRASHES how many crashes of the owner to reach.
TEST(Simulation, KeepsEveryPromiseThroughCrashes) {
  const char* asked = std::getenv("DONELOG_CRASHES");
  const std::uint64_t wanted = asked != nullptr ? parse_number(asked).value() : 500;
  Tally tally;
  const std::uint64_t first = testing::seed_or(1);
  std::uint64_t seed = first;
  while (crashes(tally) < wanted && !HasFailure()) run(seed++, tally);
  fmt::print(
      "{} seeds: {} crashes of the owner ({} power cuts), {} kills of the runner, {} refused requests; "
      "{} records, {} wakes ({} merged), {} parked, {} redactions, {} archived, {} rebuilds\n",
      seed - first, crashes(tally), tally.power_cuts, tally.runner_kills, tally.refusals, tally.records,
      tally.wakes, tally.merges, tally.parked, tally.redactions, tally.archived, tally.rebuilds);
  if (asked != nullptr) return;
  for (const std::uint64_t count :
       {tally.kills, tally.power_cuts, tally.runner_kills, tally.refusals, tally.groups, tally.failed_groups,
        tally.wakes, tally.merges, tally.escalations, tally.reopenings, tally.clock_returns, tally.parked,
        tally.redactions, tally.archived, tally.rebuilds})
    EXPECT_GT(count, 0U) << "a kind of step is never reached";
}

TEST(Simulation, KeepsThemWithThousandsOfEndingsOpenOnOneTask) {
  Tally tally;
  run(testing::seed_or(1), tally, 2000);
  EXPECT_GT(crashes(tally), 0U);
  EXPECT_GT(tally.wakes, 0U);
}

TEST(Simulation, AFailedSyncFailsAWholeGroupAndRepeatingItRecordsEachOnce) {
  const std::vector<Finish> finishes{{.id = "a", .task = "t", .state = TaskState::kDone},
                                     {.id = "b", .task = "u", .state = TaskState::kFailed},
                                     {.id = "c", .task = "v", .state = TaskState::kBlocked}};
  int failures = 0;
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    const testing::Scratch folder;
    const testing::FakeClock clock;
    Machine machine(seed);
    machine.disk().make_folders(folder.path());
    Owner owner(folder.path(), clock, {.env = &machine.env()});
    machine.plan(Fault::kBroken, seed % 6);
    const auto first = owner.tasks.finish_together(finishes);
    const bool has_failed = first[0].error.has_value();
    failures += has_failed ? 1 : 0;
    for (const auto& outcome : first) EXPECT_EQ(outcome.error.has_value(), has_failed);
    EXPECT_EQ(owner.tasks.summary().tasks, has_failed ? 0U : 3U);

    machine.heal();
    std::uint64_t position = 0;
    for (const auto& outcome : owner.tasks.finish_together(finishes))
      EXPECT_EQ(outcome.reply.value().position, Position{position += 2});
    EXPECT_EQ(owner.store.log().head(), Position{6});
  }
  EXPECT_GT(failures, 0);
}

TEST(Simulation, AScanThatMeetsAFailedReadIsWholeOrFails) {
  using store::Family;
  constexpr int kEntries = 40;
  const testing::Scratch folder;
  Machine machine(1);
  machine.disk().make_folders(folder.path());
  std::optional<store::Database> database(std::in_place, folder / "db", machine.env());
  database->open_writable(/*create=*/true);
  for (int i = 0; i < kEntries; ++i) {
    std::string value;
    for (int part = 0; part < 600; ++part) value += random_bytes(256);
    store::Writes writes(*database);
    writes.put(Family::kState, fmt::format("k{}", i * 7 % kEntries), value);
    writes.commit(Durability::kLazy);
  }
  // This merges them into one level of several tables.
  database->purge(std::array{store::KeyRange{Family::kState}}, /*is_alone=*/true);
  int failures = 0;
  for (std::uint64_t after = 0; after < 2 * std::uint64_t{kEntries}; ++after) {
    SCOPED_TRACE(after);
    database.emplace(folder / "db", machine.env());
    database->open_read_only();
    machine.plan(Fault::kError, after);
    int found = 0;
    const auto error = testing::error_of([&] {
      database->scan(Family::kState, "k", "l",
                     [&](std::string_view, std::string_view) { return ++found > 0; });
    });
    machine.heal();
    failures += error ? 1 : 0;
    EXPECT_TRUE(error ? error->code() == Code::kUnavailable : found == kEntries) << found;
  }
  EXPECT_GT(failures, 0);
}

TEST(Simulation, ASeedReplaysEveryFileOperation) {
  std::array<Tally, 3> runs;
  run(7, runs[0]);
  run(8, runs[1]);
  run(7, runs[2]);
  EXPECT_EQ(runs[0].digest, runs[2].digest);
  EXPECT_NE(runs[0].digest, runs[1].digest);
}

}  // namespace
}  // namespace donelog::simulation
