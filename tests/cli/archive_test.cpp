#include <csignal>
#include <filesystem>
#include <thread>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "engine/base/text.h"
#include "tests/cli/nats.h"

namespace donelog::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

const Words kArchiveAll{"archive", "--older-than", "0s", "archive"};

struct Archive : ::testing::Test {
  void close(const std::string& task, const std::string& reason) const {
    box.ok({"finish", task, "done", "--reason", reason});
    box.ok({"ack", task});
  }
  void import(int events) const {
    ASSERT_EQ(
        box.shell(fmt::format(R"(seq {} | sed 's/.*/{{"n":&}}/' | donelog import - --type t --stream s)",
                              events))
            .status,
        0);
  }

  Sandbox box;
};

TEST_F(Archive, TakesWhatIsOldAndDoneWithAndSaysWhatItKeeps) {
  box.ok({"start", "forgotten"});
  close("old", "why it ended");
  box.ok({"finish", "open", "failed"});
  for (const char* type : {"poison", "handled", "unread"}) box.ok({"emit", type, "s", "--data", "1"});
  box.run({"subscribe", "picky", "--type", "poison", "--once", "--retries", "0", "--", "false"});
  box.ok({"subscribe", "slow", "--type", "unread", "--once"});
  box.ok({"cursors", "seek", "slow", "1"});
  const std::string log = box.ok({"log"}).out;

  EXPECT_EQ(box.ok({"archive", "--older-than", "1h", "--dry-run", "archive"}).row()["records"].number(), 0U);
  EXPECT_THAT(box.run({"archive", "--older-than", "0s", "--dry-run", "archive"}).out,
              AllOf(HasSubstr("Would archive 4 records"), HasSubstr("1 of the task forgotten"),
                    HasSubstr("the cursor picky")));
  EXPECT_FALSE(fs::exists(box / "archive"));
  EXPECT_EQ(box.ok({"log"}).out, log);

  const Json reply = box.ok(kArchiveAll).row();
  EXPECT_EQ(reply["records"].number(), 4U);
  EXPECT_EQ(reply["tasks"].text, R"([{"name":"open","records":2},{"name":"forgotten","records":1}])");
  EXPECT_EQ(reply["cursors"].text, R"([{"name":"picky","records":1},{"name":"slow","records":1}])");
  EXPECT_EQ(box.shell("zstd -dc archive/*.zst | jq -r .event.type").out,
            "task.result_written\ntask.done\ntask.acked\nhandled\n");
  EXPECT_EQ(fs::status(fs::directory_iterator(box / "archive")->path()).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THAT(box.ok({"log"}).out, StartsWith(log));
  EXPECT_THAT(box.ok({"status"}).column("task"), ElementsAre("forgotten", "open"));
  EXPECT_THAT(box.ok({"status", "--as-of", "4"}).column("reason"), ElementsAre("", "why it ended"));
  EXPECT_THAT(box.run({"why", "old"}).out, HasSubstr("why it ended"));

  box.ok({"ack", "open"});
  EXPECT_EQ(box.ok(kArchiveAll).row()["records"].number(), 3U);
  box.ok({"start", "old"});
  EXPECT_THAT(box.ok({"status"}).column("attempt"), ElementsAre("1", "2"));
  EXPECT_EQ(box.ok({"verify"}).row()["archived"].number(), 7U);
}

TEST_F(Archive, OnceItIsGoneNothingPassesForCompleteAndNothingWakesAgain) {
  box.write_in_store("pickup.enabled", "enabled\n");
  fs::create_directory(box / "markers");
  const Words watch{"pickup", "--once", "--watch", box / "markers", "--", "true"};
  box.ok(watch);
  write_file(box / "markers/marked.done", R"({"reason":"from a file"})");
  box.ok(watch);
  box.ok({"ack", "marked"});
  close("old", "why it ended");
  box.ok({"emit", "t", "s", "--id", "1", "--data", "1"});
  const std::string endings = box.ok({"audit"}).row()["endings"].text;
  box.ok(kArchiveAll);
  write_file(box / "checkpoint", box.run({"checkpoint"}).out);
  fs::rename(box / "archive", box / "moved");

  for (const Words& read : {Words{"log"}, Words{"log", "--stream", "s", "--follow"},
                            Words{"subscribe", "new", "--once"}, Words{"prove", "2"}}) {
    const Result result = box.run(read);
    EXPECT_EQ(result.status, 1) << result;
    EXPECT_THAT(result.err, AllOf(HasSubstr("was archived"), HasSubstr("donelog archive DIR")));
  }
  EXPECT_THAT(box.run({"why", "old"}).out, HasSubstr("is missing"));
  EXPECT_THAT(box.run({"verify", "--checkpoint", "checkpoint"}).out, HasSubstr("The archive lacks"));
  EXPECT_EQ(box.ok({"audit"}).row()["endings"].text, endings);

  box.ok({"rebuild"});
  box.ok({"backup", "backup"});
  write_file(box / "export", box.ok({"log", "--remnants"}).out);
  box.ok({"restore", "backup", "--store", "first"});
  box.ok({"restore", "export", "--store", "second"});
  for (const char* store : {"store", "first", "second"}) {
    SCOPED_TRACE(store);
    EXPECT_THAT(box.ok({"status", "--store", store}).out, IsEmpty());
    EXPECT_TRUE(box.ok({"finish", "old", "done", "--reason", "why it ended", "--store", store})
                    .row()["duplicate"]
                    .boolean());
    EXPECT_TRUE(box.ok({"emit", "t", "s", "--id", "1", "--data", "2", "--store", store})
                    .row()["duplicate"]
                    .boolean());
    box.ok({"adopt", "markers", "--store", store});
    EXPECT_THAT(box.ok({"inbox", "--store", store}).out, IsEmpty());
    box.ok({"archive", "moved", "--store", store});
    EXPECT_EQ(box.ok({"verify", "--store", store}).row()["archive_missing"].number(), 0U);
  }
}

TEST_F(Archive, LosesNothingThoughTheOwnerIsKilledAndWritersGoOn) {
  import(30'000);
  const std::string log = box.ok({"log"}).out;
  for (const Duration life : {40ms, 120ms, 250ms, 400ms}) {
    Process archive = box.start(kArchiveAll);
    box.ok({"emit", "t", "meanwhile"});
    std::this_thread::sleep_for(life);  // Any moment will do.
    archive.signal(SIGKILL);
    archive.wait();
    box.kill_owner();
  }
  box.ok(kArchiveAll);
  EXPECT_TRUE(box.ok({"log", "--to", "30000"}).out == log);
  EXPECT_EQ(box.ok({"verify"}).row()["archived"].number(), 30'004U);
  EXPECT_EQ(box.shell("zstd -dc archive/* | wc -l").out, "30004\n");
}

TEST_F(Archive, IsRoutineOnlyWithBothSettingsAndSaysWhenThatFails) {
  const auto owner_with = [&](const std::string& settings, const std::string& awaited) {
    box.ok({"stop"});
    fs::remove(box.store() + "/donelog.care");
    box.write_in_store("donelog.conf", settings);
    box.ok({"finish", "t", "done", "--no-wake"});  // It passes over a fault in the settings.
    ASSERT_TRUE(eventually(
        [&] { return contents_of(box.store() + "/donelog.care").find(awaited) != std::string::npos; }));
  };
  box.ok({"emit", "t", "s"});
  owner_with("[archive]\ndirectory = ../archive\n", "checked");
  EXPECT_FALSE(fs::exists(box / "archive"));
  write_file(box / "archive", "in the way");
  const std::string settings = "\xEF\xBB\xBF[Archive]\r\nolder_than = 1s\r\ndirectory = ../archive\r\n";
  owner_with(settings, "archive_fault");
  EXPECT_THAT(box.run({"doctor"}).out, HasSubstr("The routine archiving failed"));
  fs::remove(box / "archive");
  owner_with(settings + "dry-run = true\n", "dry-run");
  EXPECT_FALSE(fs::exists(box / "archive"));
  owner_with(settings, "archived");
  EXPECT_GE(box.ok({"verify"}).row()["archived"].number(), 3U);
}

TEST_F(Archive, MayBeCompressedAnewAndFillsASalvageUnasked) {
  box.shell(R"(seq 9000 | sed 's/.*/{"n":&}/' | donelog import - --type t --stream s)");
  write_file(box / "checkpoint", box.run({"checkpoint"}).out);
  box.ok(kArchiveAll);
  ASSERT_EQ(
      box.shell("for f in archive/*; do zstd -dc $f | pzstd -1 -q >new && mv new $f || exit; done").status,
      0);
  EXPECT_EQ(box.ok({"verify"}).row()["archive_missing"].number(), 0U);
  box.ok({"stop"});
  for (const auto& table : fs::directory_iterator(box.store() + "/db")) {
    if (table.path().extension() != ".sst" || table.file_size() < 1000) continue;
    std::string bytes = contents_of(table.path());
    bytes[100] ^= 4;
    write_file(table.path(), bytes);
  }
  const Json restored = box.ok({"restore", "store", "--salvage", "--store", "saved"}).row();
  EXPECT_GT(restored["filled"].number(), 0U);
  box.ok({"verify", "--checkpoint", "checkpoint", "--store", "saved"});
}

TEST_F(Archive, ThatIsGoneIsNotTakenForAnEndingWithNoData) {
  box.ok({"finish", "t", "done", "--no-wake", "--data", "1"});
  box.ok(kArchiveAll);
  EXPECT_THAT(box.ok({"status", "t"}).column("data"), ElementsAre("1"));
  fs::remove_all(box / "archive");
  EXPECT_THAT(box.ok({"status", "t"}).column("data"), ElementsAre("[archived]"));
}

TEST_F(Archive, RefusesAFolderThatCannotBeOne) {
  box.ok({"emit", "t", "s"});
  for (const Words& words : {Words{"archive", "--older-than", "1d"}, Words{"archive", "nowhere"},
                             Words{"archive", "--older-than", "1d", "store/old"},
                             Words{"archive", "--older-than", "soon", "archive"}}) {
    const Result result = box.run(words);
    EXPECT_EQ(result.status, 2) << result;
    EXPECT_THAT(result.err, HasSubstr("hint"));
  }
  EXPECT_EQ(box.records().size(), 1U);
}

struct ArchiveInAFleet : ::testing::Test, TwoHosts {};

TEST_F(ArchiveInAFleet, WaitsForTheRelayWhichBringsNothingBack) {
  connect();
  a.ok({"finish", "old", "done", "--reason", "words"});
  a.ok({"ack", "old"});
  settle({&a, &b});
  a.process.reset();
  a.ok({"emit", "t", "unpublished"});
  EXPECT_EQ(a.ok(kArchiveAll).row()["cursors"].text, R"([{"name":"relay","records":1}])");
  fs::remove_all(a / "archive");
  ASSERT_TRUE(server.ask("$JS.API.STREAM.DELETE.donelog-default")["success"].boolean());
  b.ok({"emit", "t", "later"});
  ASSERT_TRUE(eventually([&] { return !server.stream()["state"].text.empty(); }));
  a.relay();
  ASSERT_TRUE(eventually([&] {
    return !a.ok({"log", "--stream", "later"}).out.empty() &&
           !b.ok({"log", "--stream", "unpublished"}).out.empty();
  }));
  settle({&a, &b});
  EXPECT_THAT(a.ok({"log", "--remnants"}).out, Not(HasSubstr("words")));
  EXPECT_THAT(a.ok({"status"}).out, IsEmpty());
  EXPECT_THAT(b.ok({"status"}).column("reason"), ElementsAre("words"));
  EXPECT_THAT(a.ok({"cursors", "parked", "relay-in"}).out, IsEmpty());
}

}  // namespace
}  // namespace donelog::testing
