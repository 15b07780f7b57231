#include <filesystem>
#include <set>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/engine/store/store_bytes.h"
#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

struct Erasing : ::testing::Test {
  // The store's files and the archive's, unpacked.
  std::string all_bytes() const {
    box.ok({"stop"});
    return all_bytes_in(box.store()) + box.shell("zstd -dc archive/*").out;
  }

  Sandbox box;
};

TEST_F(Erasing, AQueryTakesOnePersonsPayloadsAndTagsFromTheStoreAndTheArchive) {
  const auto emit = [&](const std::string& stream, const std::string& person) {
    box.ok({"emit", "order.placed", stream, "--tag", "mail:" + person, "--data",
            fmt::format(R"("street of {}")", person)});
  };
  emit("order-1", "erasable");
  emit("order-2", "other");
  box.ok({"archive", "--older-than", "0s", "archive"});
  emit("order-3", "erasable");
  box.ok({"import", "-", "--type", "row", "--stream", "order-3"}, {.input = R"({"pin":1234})"});
  write_file(box / "checkpoint", box.run({"checkpoint"}).out);
  box.write_in_store("donelog.conf", "[log]\nstream = order-2\n");

  EXPECT_EQ(box.run({"redact", "--reason", "everything"}).status, 2);
  EXPECT_EQ(box.run({"redact", "1", "--tag", "mail:erasable", "--reason", "both"}).status, 2);
  EXPECT_EQ(box.run({"redact", "--tag", "mail:nobody", "--reason", "a typo"}).status, 1);
  EXPECT_THAT(box.run({"redact", "--tag", "mail:erasable", "--dry-run"}).out,
              HasSubstr("Would erase the payload at positions 1, 5 (2 records)"));
  EXPECT_THAT(all_bytes(), HasSubstr("street of erasable"));
  EXPECT_THAT(box.run({"redact", "--tag", "mail:erasable", "--reason", "asked for"}).err,
              AllOf(HasSubstr("Ids and subjects stay"), Not(HasSubstr("guess"))));
  EXPECT_THAT(all_bytes(), AllOf(Not(HasSubstr("erasable")), HasSubstr("street of other")));
  EXPECT_THAT(box.run({"redact", "--stream", "order-3", "--reason", "too"}).err,
              HasSubstr("For 1 record, a guess at the payload can still be checked"));
  EXPECT_EQ(box.ok({"verify", "--checkpoint", "checkpoint"}).row()["stubs"].number(), 3U);
}

TEST_F(Erasing, LeavesNoDigestOfATasksTextAndReadsNoFileAgain) {
  fs::create_directory(box / "markers");
  write_file(box / "markers/t.done.failed", R"({"reason":"pin 4711"})");
  box.ok({"adopt", "markers"});
  box.ok({"start", "t", "--title", "pin 4711"});
  box.ok({"finish", "t", "blocked", "--data", R"({"pin":4711})"});
  box.ok({"finish", "t", "blocked", "--reason", "pin 0815"});
  box.ok({"ack", "t@6", "--note", "pin 4711"});
  box.ok({"archive", "--older-than", "0s", "archive"});
  box.ok({"finish", "t", "failed", "--reason", "pin 9999"});
  std::set<std::string> digests;
  for (const Json& record : box.records()) {
    for (const char* name : {"sha256", "reason_digest"}) {
      if (const std::string digest = record["event"]["data"][name].text; digest.size() > 16)
        digests.insert(digest.substr(1, 16));
    }
  }
  ASSERT_EQ(digests.size(), 7U);
  const std::string before = all_bytes();
  for (const std::string& digest : digests) ASSERT_THAT(before, HasSubstr(digest));

  box.ok({"redact", "--stream", "t", "--reason", "pins"});
  const std::string after = all_bytes();
  EXPECT_TRUE(after.find("pin ") == std::string::npos);
  for (const std::string& digest : digests) EXPECT_TRUE(after.find(digest) == std::string::npos) << digest;
  box.ok({"verify"});
  const std::size_t records = box.records().size();
  box.ok({"adopt", "markers"});
  EXPECT_EQ(box.records().size(), records);
  EXPECT_THAT(box.ok({"inbox"}).column("reason"), ElementsAre("[redacted]"));
}

TEST_F(Erasing, ReachesTheArchiveThoughARestoreHasMadeTheRecordWholeAgain) {
  box.ok({"emit", "t", "s", "--data", R"("pin 4711")"});
  box.ok({"archive", "--older-than", "0s", "archive"});
  write_file(box / "export", box.ok({"log"}).out);
  box.ok({"restore", "export", "--store", "restored"});
  box.ok({"redact", "1", "--reason", "a pin", "--store", "restored"});
  EXPECT_THAT(box.shell("zstd -dc archive/*").out, AllOf(HasSubstr("leaf"), Not(HasSubstr("pin "))));
  box.ok({"verify", "--store", "restored"});
}

TEST_F(Erasing, TakesTheDigestOfAFileThatWasQuarantined) {
  const std::string digest =
      box.shell("mkdir markers; printf pin=4711 | tee markers/t.result.json | sha256sum").out.substr(0, 64);
  box.run({"adopt", "markers", "--settle", "0s"});
  ASSERT_THAT(box.ok({"log"}).out, HasSubstr(digest));
  box.ok({"redact", "--stream", "t", "--reason", "a pin"});
  EXPECT_THAT(box.ok({"log"}).out, Not(HasSubstr(digest)));
}

TEST_F(Erasing, ARightGuessIsAnsweredAsAWrongOneIs) {
  const auto post = [&](const std::string& task, const char* id, const char* pin) {
    return box
        .shell(fmt::format(
            R"(curl -s --unix-socket store/donelog.sock http://localhost/v1/tasks/{}/finish -d '{{"id":"{}{}","state":"failed","reason":"{}"}}')",
            task, task, id, pin))
        .row()["duplicate"]
        .text;
  };
  std::vector<Words> answers;
  for (const char* guess : {"4711", "0000"}) {
    box.ok({"emit", "t", guess, "--id", guess, "--data", R"("4711")"});
    post(guess, "first", "4711");
    box.ok({"redact", "--stream", guess, "--reason", "a pin"});
    answers.push_back({box.ok({"emit", "t", guess, "--id", guess, "--data", fmt::format(R"("{}")", guess)})
                           .row()["duplicate"]
                           .text,
                       post(guess, "first", guess), post(guess, "second", guess)});
  }
  EXPECT_EQ(answers[0], answers[1]);
  EXPECT_EQ(answers[0][0], "true");
}

}  // namespace
}  // namespace donelog::testing
