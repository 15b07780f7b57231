#include <filesystem>
#include <map>
#include <random>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "engine/base/text.h"
#include "engine/json/codec.h"
#include "engine/store/recovery.h"
#include "engine/subscription/local_cursors.h"
#include "tests/projections/tasks/fleet.h"

namespace donelog::testing {
namespace {

namespace fs = std::filesystem;

using Files = std::map<std::string, std::string>;  // By their path within the store.

Files files_in(const std::string& directory) {
  Files files;
  for (const auto& entry : fs::recursive_directory_iterator(directory)) {
    if (entry.is_regular_file())
      files[entry.path().lexically_relative(directory)] = contents_of(entry.path());
  }
  return files;
}

void lay_out(const Files& files, const std::string& directory) {
  fs::create_directories(directory + "/db");
  for (const auto& [name, bytes] : files) write_file(fs::path(directory) / name, bytes);
}

std::string log_of(Store& store) {
  std::string all;
  store.log().read({}, [&](std::string_view lines) { return !all.append(lines).empty(); });
  return all;
}

// What users can see of a store.
struct Sight {
  explicit Sight(Store& store, const Clock& clock) : log(log_of(store)) {
    OwnerServices service(store.log(), store.state(), clock);
    tasks = json::encode(service.query({}));
    cursors = json::encode(LocalCursors(store.log(), store.state(), clock).list());
    for_each_record(store.log(), {}, [&](const Record& record) {
      const json::View event = record.event();
      append_number(
          ids, number(store.log().find(event["source"].string(), event["id"].string()).value_or(Position{})));
    });
    for (const char* name : {"projection/dedupe/", "projection/tasks/"}) {
      service.maintain();
      store.state().scan(name, {}, [&](std::string_view key, std::string_view value) {
        return !projections.append(key).append(value).empty();
      });
    }
  }
  bool operator==(const Sight&) const = default;

  std::string log;
  std::string tasks;
  std::string cursors;
  std::string ids;
  std::string projections;
};

void add_work(Fleet& fleet, int round) {
  for (int i = 0; i < 6; ++i) {
    std::vector<Event> events;
    events.reserve(8);
    for (int k = 0; k < 8; ++k)
      events.push_back(event(random_hex(8), fmt::format("s{}", k), "t", json::quote(random_hex(40))));
    fleet.disk.log().append(events, {});
    fleet.finish(fmt::format("task-{}-{}", round, i), TaskState::kFailed, "QC");
  }
  fleet.ack(fmt::format("task-{}-0", round));
  fleet->maintain();
}

// It writes to the state alone, so no record shows if it is lost.
void add_cursor(Fleet& fleet, const std::string& name) {
  LocalCursors(fleet.disk.log(), fleet.disk.store->state(), fleet.disk.clock)
      .open(name, {.from = Position{7}});
}

// The files that a kill would leave. Two equal copies show that no background work came between.
Files files_at_rest(const std::string& directory) {
  Files files;
  EXPECT_TRUE(eventually([&] {
    try {
      const Files before = std::exchange(files, files_in(directory));
      return before == files &&
             std::ranges::count_if(files, [](const auto& file) { return file.first.ends_with(".log"); }) == 1;
    } catch (const fs::filesystem_error&) {
      return false;
    }
  }));
  return files;
}

// A write-ahead log ends in padding.
std::size_t used_size(const std::string& file, const std::string& bytes) {
  return file.ends_with(".log") ? bytes.find_last_not_of('\0') + 1 : bytes.size();
}

struct Harm {
  std::string name;
  std::optional<std::string> bytes;  // None if the file is deleted.
};

std::vector<Harm> harms_to(const std::string& file, const std::string& bytes, std::mt19937_64& random) {
  const char* more = std::getenv("DONELOG_HARMS");
  const std::uint64_t count =
      parse_number(more != nullptr ? more : "").value_or(file.starts_with("db/MANIFEST") ? 6 : 2);
  std::vector<Harm> harms{{"deleted", std::nullopt}};
  if (bytes.empty()) return harms;
  const std::size_t used = used_size(file, bytes);
  const auto cut = [&](std::size_t size) {
    harms.push_back({fmt::format("cut to {}", size), bytes.substr(0, size)});
  };
  const auto flip = [&](std::size_t at) {
    const auto bit = random() % 8;
    harms.push_back({fmt::format("bit {} of byte {} flipped", bit, at), bytes});
    (*harms.back().bytes)[at] = static_cast<char>(bytes[at] ^ (1 << bit));
  };
  cut(0);
  cut(used - 1);
  for (std::uint64_t i = 0; i < count; ++i) {
    cut(random() % used);
    flip(random() % used);
    // No checksum covers a table's footer, and the head file is mostly padding.
    const std::size_t near_edge = random() % std::min<std::size_t>(bytes.size(), 53);
    flip(file.ends_with(".sst") ? bytes.size() - 1 - near_edge : near_edge);
  }
  return harms;
}

struct Damage : ::testing::Test {
  Damage() {
    // Enough for tables of several blocks, most of which opening does not read.
    std::vector<Event> bulk;
    bulk.reserve(400);
    for (int i = 0; i < 400; ++i)
      bulk.push_back(event(random_hex(8), random_hex(8), "t", json::quote(random_hex(60))));
    fleet.disk.log().append(bulk, {});
    for (int round = 0; round < 2; ++round) add_work(fleet, round);
    add_cursor(fleet, "early");
    fleet.restart();
    add_work(fleet, 2);
    fleet.restart();
    add_cursor(fleet, "alone-in-its-table");
    fleet.restart();
    fleet.finish("late");
    add_cursor(fleet, "last-in-the-write-ahead-log");
  }

  // Returns whether the damage was reported.
  bool expect_whole_or_refused(const Files& files, const std::string& harmed, const Sight& whole) const {
    const Scratch scratch;
    const std::string wreck = scratch / "wreck";
    lay_out(files, wreck);
    const auto error = error_of([&] {
      Store store(wreck, fleet.disk.clock);
      const auto unseen = error_of([&] { store.verify(); });
      const auto met = error_of([&] {
        const Sight sight(store, fleet.disk.clock);
        EXPECT_TRUE(sight == whole) << "it passed for whole, with the cursors " << sight.cursors;
      });
      EXPECT_TRUE(unseen || !met) << "verify missed " << met->what();
      if (met || unseen) throw Error(met ? *met : *unseen);
    });
    if (!error) return false;
    EXPECT_EQ(error->code(), Code::kDamaged) << error->what();
    EXPECT_EQ(error->remedy(), Remedy::kSalvage) << error->what();
    const Files left = files_in(wreck);
    if (harmed.ends_with(".sst") && files.contains(harmed) && !left.contains(harmed)) {
      // A compaction reads no filter, so one that was under way can outrun a damaged filter and lose nothing.
      Store store(wreck, fleet.disk.clock);
      store.verify();
      EXPECT_TRUE(Sight(store, fleet.disk.clock) == whole) << "the evidence is gone";
      return true;
    }
    EXPECT_TRUE(files.contains(harmed) ? left.contains(harmed) && left.at(harmed) == files.at(harmed)
                                       : left == files)
        << "the evidence is gone";
    expect_salvage(wreck, harmed, whole);
    EXPECT_TRUE(files_in(wreck) == left) << "the salvage changed the damaged store";
    return true;
  }

  void expect_salvage(const std::string& wreck, const std::string& harmed, const Sight& whole) const {
    Recovered recovered;
    const auto failure = error_of([&] { recovered = build_from_damaged(wreck, wreck + "-saved"); });
    ASSERT_FALSE(failure) << "the salvage failed: " << failure->what();
    Store saved(wreck + "-saved", fleet.disk.clock);
    saved.verify();
    const Sight sight(saved, fleet.disk.clock);
    const auto originals = split(whole.log, '\n');
    for_each_record(saved.log(), {}, [&](const Record& record) {
      EXPECT_TRUE(record.line() == originals.at(number(record.position()) - 1) || record.type() == kGapType)
          << record.line();
    });
    EXPECT_TRUE(sight.log == whole.log || harmed.ends_with(".sst") || harmed.ends_with(".log"))
        << "records were left behind";
    EXPECT_TRUE(sight.log == whole.log || !recovered.gaps.empty()) << "records were lost in silence";
    EXPECT_TRUE(sight == whole || !recovered.fault.empty()) << "cursors were lost in silence";
  }

  void sweep(const Files& files) const {
    std::mt19937_64 random(seed_or(6));
    const Scratch scratch;
    lay_out(files, scratch.path());
    Store store(scratch.path(), fleet.disk.clock);
    const Sight whole(store, fleet.disk.clock);
    int refusals = 0;
    for (const auto& [name, bytes] : files) {
      for (const Harm& harm : harms_to(name, bytes, random)) {
        SCOPED_TRACE(name + " " + harm.name);
        Files harmed = files;
        harm.bytes ? void(harmed[name] = *harm.bytes) : void(harmed.erase(name));
        refusals += static_cast<int>(expect_whole_or_refused(harmed, name, whole));
      }
    }
    EXPECT_GT(refusals, 30);
  }

  Fleet fleet;
};

TEST_F(Damage, AfterAStopLeavesTheWholeStoreOrARefusalAndASalvage) {
  fleet.service.reset();
  fleet.disk.store.reset();
  sweep(files_in(fleet.disk.path));
}

TEST_F(Damage, AfterAKillLeavesTheWholeStoreOrARefusalAndASalvage) {
  sweep(files_at_rest(fleet.disk.path));
}

TEST_F(Damage, ThatTakesNoRecordIsRefusedToo) {
  const Files files = files_at_rest(fleet.disk.path);
  const Sight whole(*fleet.disk.store, fleet.disk.clock);
  for (const auto& [name, bytes] : files) {
    const bool is_manifest = name.starts_with("db/MANIFEST");
    if (!is_manifest && !name.ends_with(".log")) continue;
    // The end of the one holds a cursor. The end of the other lists a table that holds nothing but a cursor.
    for (std::size_t lost = 1; lost < (is_manifest ? 400U : 100U); lost += 33) {
      SCOPED_TRACE(fmt::format("{} less {} bytes", name, lost));
      Files harmed = files;
      harmed[name].resize(used_size(name, bytes) - lost);
      EXPECT_TRUE(expect_whole_or_refused(harmed, name, whole) || is_manifest);
    }
  }
}

TEST_F(Damage, ThatOpeningMissesOutlastsLaterWritesAndCompactions) {
  const Files files = files_at_rest(fleet.disk.path);
  int missed = 0;
  for (const auto& [name, bytes] : files) {
    if (!name.ends_with(".sst")) continue;
    SCOPED_TRACE(name);
    Files harmed = files;
    harmed[name][bytes.size() / 3] ^= 1;
    const Scratch wreck;
    lay_out(harmed, wreck.path());
    // An unfinished compaction leaves a table that is no part of the store.
    fs::remove(wreck / name);
    if (!error_of([&] { Store(wreck.path(), fleet.disk.clock, {.read_only = true}); })) continue;
    write_file(wreck / name, harmed[name]);
    const StoreOptions small{.segment_records = 2};
    std::optional<Store> store;
    if (error_of([&] { store.emplace(wreck.path(), fleet.disk.clock, small); })) continue;
    ++missed;
    for (int i = 0; i < 30; ++i) {
      const auto error = error_of([&] { store->log().append(std::array{event(std::to_string(i))}, {}); });
      if (!error) continue;
      EXPECT_EQ(error->code(), Code::kDamaged) << error->what();
      break;
    }
    EXPECT_EQ(code_of([&] { store->verify(); }), Code::kDamaged);
    store.reset();
    EXPECT_TRUE(contents_of(wreck / name) == harmed[name]) << "the evidence is gone";
  }
  EXPECT_GT(missed, 0);
}

}  // namespace
}  // namespace donelog::testing
