#include <filesystem>
#include <random>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rocksdb/env.h>

#include "engine/base/text.h"
#include "engine/log/own_source.h"
#include "engine/proof/export_check.h"
#include "engine/proof/proofs.h"
#include "engine/store/archive_file.h"
#include "engine/store/recovery.h"
#include "engine/store/replacement.h"
#include "tests/engine/store/test_store.h"

namespace donelog::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;

struct Archiving : ::testing::Test {
  Archiving() { fs::create_directory(folder); }

  void add(std::uint64_t count, std::size_t padding = 0) {
    std::vector<Event> batch;
    while (batch.size() < count) {
      const std::size_t i = events.size();
      batch.push_back(
          events.emplace_back(Draft{.id = std::to_string(i),
                                    .source = "test",
                                    .type = fmt::format("t{}", i % 3),
                                    .subject = fmt::format("s{}", i % 7),
                                    .data = {json::quote(fmt::format("secret-{}.{:{}}", i, "", padding + 1))},
                                    .tags = {fmt::format("tag{}", i % 5)}}));
    }
    t.log().append(batch, {});
  }
  Archived archive(std::uint64_t through, std::uint64_t but_every = UINT64_MAX) {
    return t.store->archive({folder, Position{through}, false, [=](const Record& record) {
                               return number(record.position()) % but_every == 0 ? std::nullopt
                                                                                 : std::optional(Erasure{});
                             }});
  }
  std::vector<std::string> listed() const {
    std::vector<std::string> paths;
    for (const auto& file : fs::directory_iterator(folder)) paths.push_back(file.path());
    std::ranges::sort(paths);
    return paths;
  }
  std::string unpacked() const {
    std::string lines;
    for (const std::string& file : listed())
      store::ArchiveFile(contents_of(file)).each_line([&](std::string_view line) {
        lines.append(line) += '\n';
      });
    return lines;
  }
  void hide() const { fs::rename(folder, folder + "-away"); }
  void put_back() const { fs::rename(folder + "-away", folder); }
  Checkpoint checkpoint() {
    return {"", number(t.log().head()), root_at(t.store->tree(), number(t.log().head()))};
  }
  Coverage check_export(const Checkpoint& against, ArchiveUse use) {
    ExportCheck check(against);
    for (const std::string& line : t.lines({.archive = use})) check.add(line + '\n');
    return check.finish();
  }

  TestStore t;
  std::string folder = t.scratch / "archive";
  std::vector<Event> events;
};

TEST_F(Archiving, ChangesNoAnswerWhateverIsArchivedOrRedactedInTurn) {
  std::mt19937_64 random(seed_or(18));
  std::vector<std::string> model;
  std::vector<Checkpoint> checkpoints;
  for (int step = 0; step < 40; ++step) {
    SCOPED_TRACE(step);
    for (auto batches = 1 + random() % 4; batches > 0; --batches)
      add(1 + random() % 20, random() % 8 == 0 ? 5000 : 0);
    std::ranges::move(t.lines({.from = Position{model.size() + 1}}), std::back_inserter(model));
    checkpoints.push_back(checkpoint());
    archive(random() % (model.size() + 1), 2 + random() % 40);
    if (std::string& line = model[random() % model.size()]; !is_store_note(Record(line))) {
      t.store->redact(std::array{Erasure{Record(line).position()}}, "a test");
      line = stub_of(Record(line), {});
    }
    if (random() % 8 == 0) t.reopen();
    if (random() % 8 == 0) t.store->rebuild_indexes();

    const Filter filter{.types = {"t1"}, .tags = {fmt::format("tag{}", random() % 5)}};
    std::vector<std::string> matching = model;
    std::erase_if(matching, [&](const std::string& line) { return !filter.matches(Record(line)); });
    std::ranges::reverse(matching);
    ASSERT_TRUE(t.lines({.to = Position{model.size()}}) == model);
    ASSERT_TRUE(t.lines({.filter = filter, .order = Order::kDescending}) == matching);
    ASSERT_EQ(t.store->verify().unchecked, 0U);
  }
  EXPECT_GT(t.store->verify().archived, model.size() / 2);
  for (const Checkpoint& earlier : checkpoints)
    EXPECT_EQ(root_at(t.store->tree(), earlier.size), earlier.root);
  EXPECT_GT(check_export(checkpoints[3], ArchiveUse::kRequired).uncovered, 0U);
  EXPECT_EQ(check_export(checkpoint(), ArchiveUse::kNone).uncovered, 0U);
}

TEST_F(Archiving, LeavesAStoreThatWorksWithoutItsArchive) {
  add(300);
  const Checkpoint within{"", 100, root_at(t.store->tree(), 100)};
  const Checkpoint at_end{"", 250, root_at(t.store->tree(), 250)};
  EXPECT_EQ(archive(250).records, 250U);
  hide();
  t.reopen();
  t.store->rebuild_indexes();

  EXPECT_EQ(t.store->verify().unchecked, 250U);
  EXPECT_EQ(root_at(t.store->tree(), 250), at_end.root);
  EXPECT_EQ(code_of([&] { root_at(t.store->tree(), 100); }), Code::kNotFound);
  EXPECT_EQ(code_of([&] { check_export(within, ArchiveUse::kNone); }), Code::kNotFound);
  EXPECT_EQ(check_export(at_end, ArchiveUse::kNone).redacted_since, 250U);
  EXPECT_THAT(error_of([&] { t.lines({.filter = {"s3"}}); }).value().what(),
              HasSubstr("record 4 was archived"));
  EXPECT_EQ(t.lines({.from = Position{251}}).size(), 52U);
  EXPECT_THAT(join(t.lines({.to = Position{250}, .archive = ArchiveUse::kOptional}), ""),
              Not(HasSubstr("secret")));

  EXPECT_EQ(t.append(event("5")), (Receipt{Position{6}, Version{1}, true}));
  EXPECT_EQ(t.append(event("new", "s3"), {{"s3", Version{43}}}).version, Version{44});
  const Condition unless_tagged{{.stream = "s0", .tags = {"tag0"}}};
  EXPECT_EQ(error_of([&] { t.log().append(std::array{event("newer")}, {}, unless_tagged); })
                .value()
                .conflict()
                .value()
                .position,
            Position{1});

  const std::vector<std::string> stored = t.lines({.archive = ArchiveUse::kNone});
  t.store->copy_to(t.scratch / "copy");
  build_from_lines([&](const auto& visit) { std::ranges::for_each(stored, visit); }, t.scratch / "restored",
                   {});
  put_back();
  for (const char* name : {"copy", "restored"}) {
    Store other(t.scratch / name, t.clock);
    EXPECT_EQ(other.verify().unchecked, 0U);
    EXPECT_EQ(root_at(other.tree(), 100), within.root);
  }
}

TEST_F(Archiving, GivesLargeRecordsInPagesAndKeepsToALimit) {
  add(12, 400'000);
  const std::vector<std::string> before = t.lines();
  archive(12);
  std::size_t largest = 0;
  const Position through = t.log().read({.limit = 7}, [&](std::string_view page) {
    largest = std::max(largest, page.size());
    return true;
  });
  EXPECT_EQ(through, Position{7});
  EXPECT_LT(largest, 1'000'000U);
  EXPECT_TRUE(t.lines({.limit = 12}) == before);
}

TEST_F(Archiving, AFileThatIsCutAnywhereIsDamaged) {
  add(3);
  archive(3);
  const std::string frame = contents_of(listed().at(0));
  const std::string pzstd_header("\x50\x2A\x4D\x18\4\0\0\0size", 12);
  for (const std::string& whole : {frame, pzstd_header + frame}) {
    EXPECT_TRUE(store::ArchiveFile(whole).find(Position{3}));
    for (std::size_t size = 0; size < whole.size(); ++size) {
      const auto read = [&] { store::ArchiveFile(whole.substr(0, size)).find(Position{3}); };
      EXPECT_EQ(code_of(read), Code::kDamaged) << size;
    }
  }
}

TEST_F(Archiving, VerifyFindsAnEditInTheArchiveOrInARemnant) {
  add(100);
  archive(100);
  const std::string file = listed().at(0);
  const std::string good = contents_of(file);
  std::string edited = unpacked();
  write_file(file, store::ArchiveFile::compress(edited.replace(edited.find("secret-70."), 1, "S")));
  EXPECT_THAT(error_of([&] { t.store->verify(); }).value().what(),
              HasSubstr("records 65 to 96 are not as they were written"));
  write_file(file, good.substr(0, good.size() - 1));
  EXPECT_EQ(error_of([&] { t.lines(); }).value().remedy(), Remedy::kFindArchive);
  EXPECT_EQ(t.lines({.archive = ArchiveUse::kOptional}).size(), 102U);
  write_file(file, good);

  std::string remnant = line_at(t.log(), Position{70}, ArchiveUse::kNone);
  t.store.reset();
  {
    store::Database database(t.path + "/db", *rocksdb::Env::Default());
    database.open_writable(false);
    store::Writes writes(database);
    store::replace_lines(database, writes, {{Position{70}, remnant.replace(remnant.find("tag4"), 4, "tag3")}},
                         {});
    writes.commit(Durability::kSynced);
  }
  t.reopen();
  EXPECT_THAT(error_of([&] { t.store->verify(); }).value().what(), HasSubstr("no event vouches for"));
}

TEST_F(Archiving, ARedactionReachesTheArchiveOrSaysThatItCouldNot) {
  add(100);
  archive(100);
  const Checkpoint before = checkpoint();
  t.store->redact(std::array{Erasure{Position{1}}}, "in reach");
  EXPECT_THAT(unpacked(), ::testing::AllOf(Not(HasSubstr("secret-0.")), HasSubstr("secret-1.")));

  const std::array second{Erasure{Position{2}}};
  hide();
  EXPECT_EQ(t.store->redact(second, "out of reach").unreached, 1U);
  EXPECT_EQ(t.log().count({.tags = {"tag1"}}, {}), 19U);
  put_back();
  EXPECT_THAT(unpacked(), HasSubstr("secret-1."));
  EXPECT_TRUE(Record(line_at(t.log(), Position{2})).is_stub());
  EXPECT_EQ(check_export(before, ArchiveUse::kRequired).redacted_since, 2U);
  t.store->settle_archive();
  EXPECT_THAT(unpacked(), Not(HasSubstr("secret-1.")));
  EXPECT_FALSE(t.store->redact(second, "again").event);
  EXPECT_EQ(t.store->verify().stubs, 2U);
  EXPECT_EQ(check_export(before, ArchiveUse::kRequired).redacted_since, 2U);
}

TEST_F(Archiving, ARedactionPassesOverAFileThatIsDamagedOrALink) {
  add(100);
  archive(50);
  const std::string file = listed().at(0);
  const std::string cold = t.scratch / "cold";
  fs::rename(file, cold);
  fs::create_symlink(cold, file);
  EXPECT_EQ(t.store->redact(std::array{Erasure{Position{1}}}, "a link").unreached, 1U);
  fs::remove(file);
  write_file(file, "damaged");
  EXPECT_EQ(t.store->redact(std::array{Erasure{Position{2}}, Erasure{Position{60}}}, "damage").unreached, 1U);
  EXPECT_TRUE(Record(line_at(t.log(), Position{60})).is_stub());
  fs::rename(cold, file);
  t.store->settle_archive();
  EXPECT_THAT(unpacked(), ::testing::AllOf(Not(HasSubstr("secret-0.")), Not(HasSubstr("secret-1."))));
  EXPECT_EQ(t.store->verify().stubs, 3U);
}

TEST_F(Archiving, ACopyOfTheStoreLeavesItsOriginalsDraftsAlone) {
  add(10);
  archive(5);
  t.store->copy_to(t.scratch / "copy");
  archive(10);
  const std::string file = listed().at(1);
  const std::string name = fs::path(file).stem().stem();
  fs::rename(file, fmt::format("{0}/{1}.{1}.draft", folder, name));
  Store(t.scratch / "copy", t.clock).settle_archive();
  t.store->settle_archive();
  EXPECT_EQ(listed().at(1), file);
}

TEST_F(Archiving, ABackupFromBeforeARedactionSaysWhatItsArchiveHasLost) {
  add(10);
  archive(10);
  t.store->copy_to(t.scratch / "copy");
  t.store->redact(std::array{Erasure{Position{3}}}, "later");
  Store copy(t.scratch / "copy", t.clock);
  EXPECT_EQ(copy.verify().unchecked, 1U);
  EXPECT_EQ(code_of([&] { line_at(copy.log(), Position{3}); }), Code::kNotFound);
  copy.redact(std::array{Erasure{Position{3}}}, "here too");
  EXPECT_EQ(copy.verify().stubs, 1U);
}

}  // namespace
}  // namespace donelog::testing
