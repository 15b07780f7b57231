// Fails each file operation of each kind of work in turn, then cuts the power, reopens and checks.

#include <algorithm>

#include <fmt/core.h>
#include <gtest/gtest.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "engine/base/text.h"
#include "engine/store/bytes.h"
#include "engine/store/recovery.h"
#include "engine/subscription/local_cursors.h"
#include "tests/engine/store/test_store.h"
#include "tests/simulation/file_system.h"
#include "tests/simulation/ledger.h"

namespace donelog::simulation {
namespace {

using testing::error_of;

// Where each trial starts: a closed store with records in tables, in the write-ahead log and in the open
// segment.
struct Start {
  testing::Scratch scratch;
  std::string source = scratch / "source";
  std::string target = scratch / "target";
  Files files;
  Ledger ledger;
  std::vector<std::string> lines;
};

struct Trial {
  Trial(const Start& its_start, std::uint64_t seed) : start(its_start), machine(seed), ledger(start.ledger) {
    for (const std::string& folder : {start.source + "/archive", start.target})
      machine.disk().make_folders(folder);
    machine.disk().load(start.files);
  }

  void open() { store.emplace(start.source, clock, options); }

  void append(int count) {
    std::vector<Event> events;
    std::vector<std::string> ids;
    while (count-- > 0) {
      const std::string secret = random_hex(16);
      ledger.offered(ids.emplace_back(random_hex(4)), secret);
      events.push_back(testing::event(ids.back(), ids.back().substr(0, 1), "note", json::quote(secret)));
    }
    ledger.offered_together(ids);
    const Position last = store->log().append(events, {}).back().position;
    if (!machine.is_down()) ledger.acknowledged(ids.back(), last);
  }

  void restart_after(Fault fault) {
    machine.strike(fault);
    store.reset();
    machine.restart();
  }

  void run_jobs() {
    while (machine.run_job()) machine.note("job done");
  }

  void archive() { store->archive({start.source + "/archive", Position{40}}); }

  void redact(std::initializer_list<std::uint64_t> positions) {
    std::vector<Erasure> erasures;
    for (const std::uint64_t position : positions) erasures.push_back({Position{position}});
    store->redact(erasures, "a leak");
    if (machine.is_down()) return;
    for (const Erasure& erasure : erasures) ledger.erasure_acknowledged(erasure.position);
    machine.unharmed([&] { ledger.check_log(*store); });
    check_erasures();
  }

  void check_erasures() {
    machine.unharmed([&] { store->settle_archive(); });
    const auto file = file_holding(machine, start.source, ledger.erased_secrets());
    require(!file, "a file holds what was redacted", file.value_or(""));
  }

  // As `backup` and `restore` do.
  void stage(const std::function<void(const std::string& staging)>& build) {
    const std::string staging = prepare_staging(start.target);
    machine.disk().make_folders(staging);
    build(staging);
    publish_staged(start.target, options);
    is_published = !machine.is_down();
  }

  // It is whole or absent, as a backup and then as a store.
  void check_copy() {
    if (!machine.disk().find(start.target + "/head") && !machine.disk().find(start.target + "/db")) {
      require(!is_published, "a finished copy is gone");
      return;
    }
    StoreOptions given = options;
    for (const bool read_only : {true, false}) {
      given.read_only = read_only;
      Store copy(start.target, clock, given);
      Ledger(start.ledger).check_log(copy);
      require(!has_state || copy.state().get("key") == "value", "the copy lacks its state");
    }
  }

  const Start& start;
  Machine machine;
  testing::FakeClock clock;
  StoreOptions options{.env = &machine.env(), .segment_records = 8};
  Ledger ledger;
  std::optional<Store> store;
  bool is_published = false;
  bool has_state = true;
};

void fill(Start& start) {
  Trial trial(start, 0);
  trial.open();
  trial.store->state().write({{"key", "value"}}, Durability::kSynced);
  trial.append(64);  // Enough for a stored subtree.
  trial.append(3);
  trial.run_jobs();
  trial.ledger.check_log(*trial.store);
  for_each_record(trial.store->log(), {},
                  [&](const Record& record) { start.lines.emplace_back(record.line()); });
  trial.store.reset();
  start.files = trial.machine.disk().files_in(start.source);
  start.ledger = trial.ledger;
}

// Makes the index and the head over into what format 1 had.
void make_format_1(Start& start) {
  Trial trial(start, 0);
  {
    store::Database database(start.source + "/db", trial.machine.env());
    database.open_writable(/*create=*/false);
    store::Writes writes(database);
    writes.erase_range(store::Family::kIndex, "o\1", "o\4");
    writes.erase_range(store::Family::kIndex, "s\1", "s\4");
    writes.erase(store::Family::kIndex, "u");
    writes.put(store::Family::kIndex, store::numbered_key("t", 64), "");
    writes.commit(Durability::kSynced);
  }
  start.files = trial.machine.disk().files_in(start.source);
  std::string& head = start.files.at(start.source + "/head");
  for (const std::size_t slot : {0UL, 4096UL}) {
    const std::string text = head.substr(slot, head.find(' ', slot + 128) - slot).replace(8, 1, "1");
    head.replace(slot, text.size() + 17, fmt::format("{} {:016x}", text, XXH64(text.data(), text.size(), 0)));
  }
}

enum class Needs { kNothing, kFiles, kFormat1, kOpenStore, kArchive };

struct Work {
  const char* name;
  Needs needs;
  void (*run)(Trial&);
};

constexpr Work kWorks[] = {
    {"Create", Needs::kNothing,
     [](Trial& t) {
       t.open();
       t.append(1);
     }},
    {"Open", Needs::kFiles, [](Trial& t) { t.open(); }},
    {"AppendAndFlush", Needs::kOpenStore,
     [](Trial& t) {
       // The fourth table of records sets off a compaction.
       for (const int count : {8, 8, 1}) {
         t.append(count);
         t.store->log().append({}, {});
         t.run_jobs();
       }
     }},
    {"Rebuild", Needs::kOpenStore, [](Trial& t) { t.store->rebuild_indexes(); }},
    {"Redact", Needs::kOpenStore, [](Trial& t) { t.redact({5}); }},
    {"Archive", Needs::kOpenStore, [](Trial& t) { t.archive(); }},
    {"RedactInBulk", Needs::kArchive, [](Trial& t) { t.redact({5, 6, 39, 50, 66}); }},
    {"Migrate", Needs::kFormat1, [](Trial& t) { t.open(); }},
    {"Backup", Needs::kOpenStore,
     [](Trial& t) { t.stage([&](const std::string& staging) { t.store->copy_to(staging); }); }},
    {"RestoreAnExport", Needs::kFiles,
     [](Trial& t) {
       t.has_state = false;
       const auto lines = [&](const auto& visit) { std::ranges::for_each(t.start.lines, visit); };
       t.stage([&](const std::string& staging) { build_from_lines(lines, staging, {}, t.options); });
     }},
    {"Salvage", Needs::kFiles,
     [](Trial& t) {
       t.stage(
           [&](const std::string& staging) { build_from_damaged(t.start.source, staging, {}, t.options); });
     }},
};

// Returns whether the work came as far as that operation.
bool fail_at(const Start& start, const Work& work, Fault fault, std::uint64_t operation) {
  Trial trial(start, operation + 1);
  if (work.needs >= Needs::kOpenStore) trial.open();
  if (work.needs == Needs::kArchive) trial.archive();
  trial.machine.plan(fault, operation);
  const auto error = error_of([&] { work.run(trial); });
  const bool was_struck = trial.machine.strikes() > 0;
  trial.machine.heal();
  if (!trial.machine.is_down()) {
    if (error) require(was_struck && error->code() == Code::kUnavailable, "the work failed", error->what());
    if (trial.store) {
      trial.ledger.check_log(*trial.store);
      // The failure of a background job comes to light at the next write. The one after it must work.
      if (error_of([&] { trial.append(1); })) trial.append(1);
    }
  }
  trial.restart_after(Fault::kPowerCut);
  if (trial.machine.disk().files_in(start.source) != start.files || start.files.empty()) {
    trial.open();
    trial.ledger.check_log(*trial.store);
    trial.check_erasures();
  }
  trial.check_copy();
  return was_struck;
}

struct Sweep : ::testing::TestWithParam<std::size_t> {
  static void sweep(Fault fault) {
    const Work& work = kWorks[GetParam()];
    Start start;
    if (work.needs != Needs::kNothing) fill(start);
    if (work.needs == Needs::kFormat1) make_format_1(start);
    std::uint64_t operation = 0;
    for (bool has_more = true; has_more && !HasFailure(); ++operation) {
      try {
        has_more = fail_at(start, work, fault, operation);
      } catch (const std::exception& failure) {
        ADD_FAILURE() << "at operation " << operation << ": " << failure.what();
      }
    }
    fmt::print("{} operations\n", operation - 1);
    EXPECT_GT(operation, 10U);
  }
};

TEST_P(Sweep, SurvivesAnErrorAtEachOperation) {
  sweep(Fault::kError);
}

TEST_P(Sweep, SurvivesAPowerCutAtEachOperation) {
  sweep(Fault::kPowerCut);
}

INSTANTIATE_TEST_SUITE_P(, Sweep, ::testing::Range<std::size_t>(0, std::size(kWorks)),
                         [](const auto& each) { return kWorks[each.param].name; });

TEST(PowerCut, KeepsLazyWritesInOrderAcrossAFlush) {
  const Start start;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Trial trial(start, seed);
    trial.open();
    trial.append(8);
    trial.store->state().write({{"first", ""}}, Durability::kLazy);
    trial.store->log().append({}, {});
    trial.store->state().write({{"second", ""}}, Durability::kLazy);
    trial.restart_after(Fault::kPowerCut);
    trial.open();
    ASSERT_TRUE(trial.store->state().get("first") || !trial.store->state().get("second")) << "seed " << seed;
  }
}

TEST(PowerCut, KeepsWhatWasReadOnAFullDisk) {
  Start start;
  fill(start);
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Trial trial(start, seed);
    trial.open();
    trial.machine.plan(Fault::kKill, 1);  // Between the write and its sync.
    ASSERT_TRUE(error_of([&] { trial.append(1); }));
    trial.restart_after(Fault::kKill);
    trial.machine.strike(Fault::kFull);
    trial.open();
    const Position read = trial.store->log().head();
    ASSERT_EQ(number(read), start.lines.size() + 1);
    trial.restart_after(Fault::kPowerCut);
    trial.open();
    ASSERT_EQ(trial.store->log().head(), read) << "seed " << seed;
  }
}

TEST(FailedSync, ACursorAgreesWithAWriteThatComesBack) {
  const Start start;
  Trial trial(start, 0);
  trial.open();
  trial.append(1);
  LocalCursors cursors(trial.store->log(), trial.store->state(), trial.clock);
  cursors.open("c", {});
  const Nack nack{.receipt = cursors.fetch("c", {.holder = "h"}, {}).receipt, .retries = 0};
  trial.machine.plan(Fault::kBroken, 1);  // The write lands, and its sync fails.
  ASSERT_TRUE(error_of([&] { cursors.nack("c", nack); }));
  EXPECT_EQ(cursors.list().size(), 1U);
  trial.machine.heal();
  trial.append(1);
  EXPECT_EQ(cursors.list().at(0).parked, 1U);
  EXPECT_EQ(cursors.parked("c", {}, 10).size(), 1U);
}

TEST(FullDisk, ARebuildThatErasesTheWholeIndexFailsWithoutAborting) {
  const Start start;
  for (std::uint64_t operation = 0; operation < 30; ++operation) {
    Trial trial(start, operation);
    trial.open();
    trial.append(1);
    trial.machine.plan(Fault::kFull, operation);
    EXPECT_EQ(testing::code_of([&] { trial.store->rebuild_indexes(); }), Code::kUnavailable);
    trial.ledger.check_log(*trial.store);
  }
}

}  // namespace
}  // namespace donelog::simulation
