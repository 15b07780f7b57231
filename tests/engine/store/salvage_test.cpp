#include <cstdlib>
#include <filesystem>
#include <random>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "engine/base/text.h"
#include "engine/json/codec.h"
#include "engine/proof/proofs.h"
#include "engine/store/recovery.h"
#include "tests/engine/store/test_store.h"

namespace donelog::testing {
namespace {

namespace fs = std::filesystem;

std::uint64_t asked_or(const char* variable, std::uint64_t usual) {
  const char* asked = std::getenv(variable);
  return asked != nullptr ? parse_number(asked).value() : usual;
}

struct Salvaging : ::testing::Test {
  void fill(std::uint64_t records) {
    t.options = {.segment_records = records / 12};
    t.reopen();
    for (std::uint64_t added = 0; added < records;) {
      std::vector<Event> events;
      for (auto left = std::min(1 + random() % 200, records - added); left > 0; --left, ++added)
        events.push_back(
            event(random_hex(8), fmt::format("s{}", random() % 50), "t", json::quote(random_hex(100))));
      t.log().append(events, {});
    }
  }

  // Checks that each record is as it was or in a gap, and returns how many are in gaps.
  std::uint64_t lost_in(const Recovered& recovered, const std::vector<std::string>& lines,
                        ArchiveUse use = ArchiveUse::kRequired) const {
    Store store(saved, t.clock);
    if (recovered.unvouched.remnants.empty()) store.verify();
    std::uint64_t marks = 0;
    for_each_record(store.log(), {.archive = use}, [&](const Record& record) {
      const Record original(lines.at(number(record.position()) - 1));
      if (record.line() == original.line()) return;
      ++marks;
      EXPECT_EQ(record.type(), kGapType);
    });
    EXPECT_EQ(number(store.log().head()), lines.size());
    std::uint64_t in_gaps = 0;
    for (const Gap& gap : recovered.gaps) in_gaps += number(gap.last) - number(gap.first) + 1;
    EXPECT_EQ(marks, in_gaps);
    return marks;
  }

  Recovered salvage(const Salvage& with = {}) const {
    fs::remove_all(saved);
    return build_from_damaged(t.path, saved, with);
  }

  std::vector<std::string> files() const {
    std::vector<std::string> paths;
    for (const auto& file : fs::recursive_directory_iterator(t.path)) {
      if (file.is_regular_file() && file.file_size() > 0) paths.push_back(file.path());
    }
    std::ranges::sort(paths);
    return paths;
  }

  static LineSource source_of(const std::vector<std::string>& lines) {
    return [&lines](const auto& visit) { std::ranges::for_each(lines, visit); };
  }

  std::mt19937_64 random{seed_or(3)};
  TestStore t;
  std::string saved = t.scratch / "saved";
};

// DONELOG_RECORDS is the size of the store, and DONELOG_HARMS the bits to flip in each part of each file.
TEST_F(Salvaging, AFlippedBitCostsItsBlockAtMostAndWithABackupNothing) {
  // A block is closed by the chunk that takes it past 32 KiB, which has 64 records at most.
  constexpr std::uint64_t kInABlock = 32 * 1024 / 390 + 64;
  fill(asked_or("DONELOG_RECORDS", 1500));
  const std::vector<std::string> lines = t.lines();
  const Hash root = root_at(t.store->tree(), lines.size());
  t.store->copy_to(t.scratch / "backup");
  t.store.reset();
  std::uint64_t flips = 0;
  std::uint64_t with_gaps = 0;
  std::uint64_t most = 0;
  for (const std::string& file : files()) {
    const std::string good = contents_of(file);
    const std::size_t used = good.find_last_not_of('\0') + 1;
    // A table ends with its index, its properties and its footer.
    for (std::uint64_t left = used == 0 ? 0 : 2 * asked_or("DONELOG_HARMS", 1); left > 0; --left, ++flips) {
      const std::size_t at = used - 1 - random() % (left % 2 == 0 ? used : std::min<std::size_t>(used, 1500));
      SCOPED_TRACE(fmt::format("byte {} of {}", at, file));
      std::string bad = good;
      bad[at] = static_cast<char>(bad[at] ^ (1 << random() % 8));
      write_file(file, bad);
      const std::uint64_t lost = lost_in(salvage(), lines);
      most = std::max(most, lost);
      EXPECT_LE(lost, kInABlock);
      if (lost == 0) continue;
      ++with_gaps;
      const Recovered filled = salvage({.copies = {sound_lines_of_store(t.scratch / "backup")}});
      EXPECT_EQ(filled.filled, lost);
      EXPECT_EQ(lost_in(filled, lines), 0U);
      EXPECT_EQ(root_at(Store(saved, t.clock).tree(), lines.size()), root);
    }
    write_file(file, good);
  }
  fmt::print("{} flips, of which {} left gaps, of {} records at most\n", flips, with_gaps, most);
  EXPECT_GT(with_gaps, 0U);
}

TEST_F(Salvaging, KeepsEachVersionThoughNothingSaysWhoseALostRecordWas) {
  fill(600);
  const std::vector<std::string> lines = t.lines();
  std::vector<std::string> harmed = lines;
  harmed[0] = "torn";
  harmed[99].replace(harmed[99].find("100"), 1, "9");
  harmed.erase(harmed.begin() + 200, harmed.begin() + 330);
  EXPECT_EQ(code_of([&] { build_from_lines(source_of(harmed), t.scratch / "strict", {}); }), Code::kDamaged);
  const Recovered recovered = build_from_lines(source_of(harmed), saved, Salvage{});
  EXPECT_EQ(json::encode(recovered.gaps),
            R"([{"first":1,"last":1},{"first":100,"last":100},{"first":201,"last":330}])");
  EXPECT_EQ(lost_in(recovered, lines), 132U);

  TestStore other;
  for (int i = 0; i < 5; ++i) other.append(event(std::to_string(i)));
  const std::vector<std::string> foreign = other.lines();
  EXPECT_EQ(code_of([&] {
              build_from_lines(source_of(harmed), t.scratch / "mixed", Salvage{{source_of(foreign)}});
            }),
            Code::kInvalid);
}

TEST_F(Salvaging, FillsLostRemnantsFromTheArchive) {
  fill(600);
  const std::string folder = t.scratch / "archive";
  fs::create_directory(folder);
  t.store->archive({folder, Position{500}});
  const std::vector<std::string> lines = t.lines();
  std::vector<std::string> harmed = t.lines({.archive = ArchiveUse::kNone});
  harmed[99] = "torn";
  EXPECT_EQ(json::encode(build_from_lines(source_of(harmed), t.scratch / "gaps", Salvage{}).gaps),
            R"([{"first":65,"last":128}])");
  const LineSource archive = sound_lines_of_archive({fs::directory_iterator(folder)->path()});
  EXPECT_EQ(lost_in(build_from_lines(source_of(harmed), saved, Salvage{{archive}}), lines), 0U);
}

TEST_F(Salvaging, IsNotNeededForZerosAtTheEndOfTheManifest) {
  fill(600);
  t.store.reset();
  for (const std::string& file : files()) {
    if (file.find("/MANIFEST-") == std::string::npos) continue;
    // The header of a record of 100 bytes, and the first of those.
    write_file(file, contents_of(file) + std::string("\1\2\3\4\x64\0\1\2", 8) + std::string(4096, '\0'));
  }
  t.reopen();
  EXPECT_EQ(t.store->verify().size, 600U);
}

}  // namespace
}  // namespace donelog::testing
