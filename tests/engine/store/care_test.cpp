#include <filesystem>
#include <map>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rocksdb/env.h>

#include "engine/base/text.h"
#include "engine/json/codec.h"
#include "engine/store/bytes.h"
#include "engine/store/records.h"
#include "engine/store/recovery.h"
#include "engine/store/replacement.h"
#include "tests/engine/store/store_bytes.h"
#include "tests/engine/store/test_store.h"

namespace donelog::testing {
namespace {

namespace fs = std::filesystem;
using store::Family;
using ::testing::HasSubstr;

constexpr std::uint64_t kRecords = 300;

struct Care : ::testing::Test {
  Care() {
    for (std::uint64_t i = 1; i <= kRecords; i += 5) {
      t.log().append(std::array{nth(i), nth(i + 1), nth(i + 2), nth(i + 3), nth(i + 4)}, {});
    }
    lines = t.lines();
  }

  static Event nth(std::uint64_t i) {
    return event(std::to_string(i), i % 2 == 0 ? "even" : fmt::format("s{}", i), fmt::format("t{}", i % 3),
                 fmt::format(R"("secret-{}.")", i));
  }
  // Edits the closed store behind its back, as a tool for RocksDB could.
  void tamper(const std::function<void(store::Database&, store::Writes&)>& edit) {
    t.store.reset();
    store::Database database(t.path + "/db", *rocksdb::Env::Default());
    database.open_writable(false);
    store::Writes writes(database);
    edit(database, writes);
    writes.commit(Durability::kSynced);
  }
  void replace_line(std::uint64_t position, const std::string& line) {
    tamper([&](auto& database, auto& writes) {
      store::replace_lines(database, writes, {{Position{position}, line}}, {});
    });
  }
  std::string edited(std::uint64_t position) const {
    std::string line = lines.at(position - 1);
    return line.replace(line.find("secret"), 6, "SECRET");
  }
  Error fault() {
    return error_of([&] {
             t.reopen();
             t.store->verify();
           })
        .value();
  }
  std::vector<std::string> lines_in(const std::string& directory) const {
    Store copy(directory, t.clock);
    copy.verify();
    std::vector<std::string> found;
    for_each_record(copy.log(), {}, [&](const Record& record) { found.emplace_back(record.line()); });
    return found;
  }

  TestStore t;
  std::vector<std::string> lines;
};

TEST_F(Care, VerifyNamesAnEditedRecordAndRebuildWillNotHideIt) {
  EXPECT_EQ(t.store->verify().size, kRecords);
  replace_line(77, edited(77));
  EXPECT_THAT(fault().what(), HasSubstr("record 77 is not as it was written"));
  EXPECT_EQ(code_of([&] { t.store->rebuild_indexes(); }), Code::kDamaged);
  EXPECT_EQ(code_of([&] { t.store->copy_to(t.scratch / "copy"); }), Code::kDamaged);
  replace_line(299, edited(299));
  EXPECT_THAT(fault().what(), HasSubstr("record 299 is not as it was written"));
}

TEST_F(Care, VerifyRefusesAStubThatNothingVouchesFor) {
  replace_line(77, stub_of(Record(lines.at(76)), {}));
  EXPECT_THAT(fault().what(), HasSubstr("record 77 is a stub that no redaction event vouches for"));
}

TEST_F(Care, SaysWhileARebuildKeepsReadersWaiting) {
  std::map<std::string, bool> reopens;
  t.store->rebuild_indexes([&](std::string_view stage, std::uint64_t /*done*/, std::uint64_t /*total*/) {
    reopens[std::string(stage)] = t.store->is_reopening();
  });
  EXPECT_EQ(reopens, (std::map<std::string, bool>{{"Checking records", false}, {"Indexing", true}}));
  EXPECT_FALSE(t.store->is_reopening());
}

TEST_F(Care, RebuildMendsEachKindOfIndex) {
  const std::function<void(store::Writes&)> faults[] = {
      [](auto& writes) { writes.erase_range(Family::kIndex, "i", "i\x20"); },
      [](auto& writes) { writes.put(Family::kIndex, store::numbered_key("i", 7), "\x05"); },
      [](auto& writes) { writes.erase(Family::kIndex, "ss33"); },
      [](auto& writes) { writes.put(Family::kIndex, "s\x01other", "\x01\x05"); },
      [](auto& writes) { store::put_subtree(writes, {6, 1}, Hash{}); },
  };
  for (const auto& edit : faults) {
    SCOPED_TRACE(&edit - faults);
    tamper([&](auto& /*database*/, auto& writes) { edit(writes); });
    EXPECT_EQ(fault().remedy(), Remedy::kRebuild);
    t.store->rebuild_indexes();
    EXPECT_EQ(t.store->verify().size, kRecords);
    EXPECT_TRUE(t.append(nth(33)).duplicate);
    EXPECT_EQ(t.lines({.filter = {"even"}}).size(), kRecords / 2);
  }
}

TEST_F(Care, RedactionLeavesNoByteAndChangesNoHash) {
  const Hash root = Frontier(t.store->tree(), 0, kRecords - 1).root();
  ASSERT_THAT(all_bytes_in(t.path), ::testing::AllOf(HasSubstr("secret-7."), HasSubstr("secret-298.")));
  const std::array<Erasure, 3> erasures{{{Position{7}}, {Position{9}, {"1"}}, {Position{298}}}};
  EXPECT_EQ(t.store->redact(erasures, "why").event, Position{kRecords + 1});

  const std::string bytes = all_bytes_in(t.path);
  for (const char* gone : {"secret-7.", "secret-9.", "secret-298."})
    EXPECT_EQ(bytes.find(gone), std::string::npos) << gone;
  EXPECT_NE(bytes.find("secret-8."), std::string::npos);
  EXPECT_EQ(Frontier(t.store->tree(), 0, kRecords - 1).root(), root);
  EXPECT_EQ(t.store->verify().stubs, 3U);
  EXPECT_EQ(Record(line_at(t.log(), Position{9})).event()["data"].text(), "1");

  EXPECT_EQ(t.store->redact(erasures, "again").event, std::nullopt);
  EXPECT_TRUE(t.append(nth(7)).duplicate);
  EXPECT_TRUE(t.append(event("7")).duplicate) << "a wrong guess is told from a right one";
  EXPECT_EQ(code_of([&] { t.store->redact(std::array{Erasure{Position{kRecords + 1}}}, "why"); }),
            Code::kInvalid);
  t.store->rebuild_indexes();
  EXPECT_EQ(t.store->copy_to(t.scratch / "copy"), Position{kRecords + 1});
  EXPECT_EQ(lines_in(t.scratch / "copy"), t.lines());
}

TEST_F(Care, AStagedStoreIsThereWholeOrNotAtAll) {
  const std::string target = t.scratch / "target";
  const std::string staging = prepare_staging(target);
  t.store->copy_to(staging);
  EXPECT_FALSE(Store::exists(target));
  fs::rename(staging + "/head", target + "/head");  // And then the power fails.
  EXPECT_EQ(lines_in(target), lines);
}

TEST_F(Care, SalvageKeepsAllThatVerifiesWhicheverFileIsLost) {
  t.store.reset();
  int number = 0;
  for (const auto& entry : fs::recursive_directory_iterator(t.path)) {
    if (!entry.is_regular_file()) continue;
    SCOPED_TRACE(entry.path());
    const std::string wreck = t.scratch / fmt::format("wreck{}", ++number);
    fs::copy(t.path, wreck, fs::copy_options::recursive);
    fs::remove(wreck / fs::relative(entry.path(), t.path));
    const std::string before = all_bytes_in(wreck);

    const Recovered recovered = build_from_damaged(wreck, wreck + "-saved");
    EXPECT_TRUE(all_bytes_in(wreck) == before);
    const auto saved = lines_in(wreck + "-saved");
    ASSERT_EQ(saved.size(), kRecords);
    const bool held_records = entry.path().extension() == ".sst" || entry.path().extension() == ".log";
    EXPECT_TRUE(held_records || recovered.gaps.empty());
    std::vector<std::string> expected = lines;
    for (const auto [first, last] : recovered.gaps) {
      for (auto i = donelog::number(first) - 1; i < donelog::number(last); ++i) {
        EXPECT_EQ(Record(expected[i] = saved[i]).type(), kGapType);
      }
    }
    EXPECT_TRUE(saved == expected);
  }
}

TEST_F(Care, SalvageLeavesAGapForAnEditedRecord) {
  replace_line(77, edited(77));
  t.reopen();  // Which purges the line as it was.
  t.store.reset();
  const Recovered recovered = build_from_damaged(t.path, t.scratch / "saved");
  EXPECT_EQ(json::encode(recovered.gaps), R"([{"first":77,"last":77}])");
  EXPECT_EQ(recovered.head, Position{kRecords});
  EXPECT_THAT(recovered.fault, HasSubstr("record 77"));
  const std::string mark = lines_in(t.scratch / "saved").at(76);
  EXPECT_EQ(Record(mark).stream(), "s77");
  EXPECT_EQ(Record(mark).event()["data"].text(), R"({"type":"t2"})");
}

TEST_F(Care, AStubsHashCannotConfirmAGuess) {
  t.store->redact(std::array{Erasure{Position{7}}}, "why");
  const std::string line = line_at(t.log(), Position{7});
  const Record stub(line);
  std::string guess;
  append_record(guess, stub.position(), stub.stream(), stub.version(), format_time(stub.recorded()),
                nth(7).text());
  EXPECT_THAT(lines.at(6), ::testing::StartsWith(guess.substr(0, guess.size() - 1)));
  EXPECT_NE(leaf_hash(guess), leaf_of(stub));
  EXPECT_EQ(leaf_hash(lines.at(6)), leaf_of(stub));
  EXPECT_THAT(all_bytes_in(t.path), ::testing::Not(HasSubstr(lines.at(6).substr(guess.size()))));
}

TEST(Redaction, LeavesMostTablesAsTheyAre) {
  TestStore t;
  t.options = {};
  t.reopen();
  for (int batch = 0; batch < 40; ++batch) {
    std::vector<Event> events;
    events.reserve(2500);
    while (events.size() < 2500)
      events.push_back(event(random_hex(8), "s", "t", json::quote(random_hex(250))));
    t.log().append(events, {});
  }
  const auto bytes_by_table = [&] {
    std::map<std::string, std::uint64_t> sizes;
    for (const auto& file : fs::directory_iterator(t.path + "/db")) {
      if (file.path().extension() == ".sst") sizes[file.path()] = file.file_size();
    }
    return sizes;
  };
  t.store->redact(std::array{Erasure{Position{100'000}}}, "this settles the newest tables");
  const auto before = bytes_by_table();
  t.store->redact(std::array{Erasure{Position{5}}}, "an old one");
  std::uint64_t kept = 0;
  std::uint64_t written = 0;
  for (const auto& [table, bytes] : bytes_by_table()) (before.contains(table) ? kept : written) += bytes;
  EXPECT_LT(written, kept);
}

TEST_F(Care, ARedactionTakesATagOutOfEveryFile) {
  t.append(
      Event(Draft{.id = "tagged", .source = "ci", .type = "t", .tags = {"mail:hidden-address", "kept"}}));
  for (int i = 0; i < 120; ++i)
    t.append(Event(Draft{.id = std::to_string(i), .source = "later", .type = "t", .tags = {"kept"}}));
  ASSERT_THAT(all_bytes_in(t.path), HasSubstr("s\3mail:hidden-address"));
  t.store->redact(std::array{Erasure{Position{kRecords + 1}}}, "asked for");
  EXPECT_THAT(all_bytes_in(t.path), ::testing::Not(HasSubstr("hidden-address")));
  EXPECT_EQ(t.log().count({.tags = {"kept"}}, {}), 120U);
  t.store->verify(no_progress);
}

// The index is made over into what format 1 had. tests/cli/upgrade_test.cpp does the same with the real
// release.
TEST_F(Care, AnIndexOfFormat1IsReadAsItIsAndThenMadeAnew) {
  tamper([](auto& /*database*/, auto& writes) {
    writes.erase_range(Family::kIndex, "o\1", "o\4");
    writes.erase_range(Family::kIndex, "s\1", "s\4");
    writes.erase(Family::kIndex, "u");
    writes.put(Family::kIndex, store::numbered_key("t", 250), "");
  });
  for (const bool read_only : {true, false}) {
    t.options.read_only = read_only;
    t.reopen();
    EXPECT_EQ(t.lines({.filter = {.types = {"t[1]"}}}).size(), 100U);
    EXPECT_EQ(t.log().count({.stream = "even", .types = {"t0"}}, {}), 50U);
    EXPECT_EQ(t.log().count({.stream_prefix = "s1"}, {}), 56U);
    EXPECT_EQ(json::encode(t.log().types({.after = "t0", .limit = 1})), R"([{"type":"t1","count":100}])");
    t.store->verify(no_progress);
  }
  tamper([](auto& database, auto& /*writes*/) {
    EXPECT_TRUE(database.get(Family::kIndex, "s\1t1"));
    EXPECT_FALSE(database.get(Family::kIndex, store::numbered_key("t", 250)));
  });
}

}  // namespace
}  // namespace donelog::testing
