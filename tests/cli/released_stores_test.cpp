// Opens what each release has stored, as tests/fixtures/make left it.

#include <filesystem>
#include <set>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "engine/base/text.h"
#include "engine/json/json.h"
#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::StartsWith;

// Sentences for people, and advice that depends on the time and on what is running.
const std::set<std::string_view> kFreeToChange{"text", "holdups", "next"};

// An object may have gained members. All else must be as it was.
void expect_kept(const Json& then, const Json& now, const std::string& path) {
  const json::Kind kind = json::View(then.text).kind();
  ASSERT_EQ(json::View(now.text).kind(), kind) << path << " was " << then.text << ", and is " << now.text;
  if (kind == json::Kind::kObject) {
    for (json::Items member{json::View(then.text)}; member.next();) {
      const std::string name(member.name());
      if (!kFreeToChange.contains(name)) expect_kept(then[name], now[name], fmt::format("{}.{}", path, name));
    }
  } else if (kind == json::Kind::kArray) {
    const std::vector<Json> before = then.items();
    const std::vector<Json> after = now.items();
    ASSERT_EQ(after.size(), before.size()) << path << " was " << then.text << ", and is " << now.text;
    for (std::size_t i = 0; i < before.size(); ++i)
      expect_kept(before[i], after[i], fmt::format("{}[{}]", path, i));
  } else {
    EXPECT_EQ(now.text, then.text) << path;
  }
}

struct ReleasedStore : ::testing::TestWithParam<std::string> {
  void SetUp() override {
    const Result unpacked =
        box.shell("tar -xzf " + shell_word(fixture("folders.tar.gz")) + " --no-same-owner");
    ASSERT_EQ(unpacked.status, 0) << unpacked;
  }

  static std::string fixture(std::string_view name) {
    return source_path(fmt::format("tests/fixtures/{}/{}", GetParam(), name));
  }

  // Runs each command that starts with one of `starts`, and compares it with what the release printed.
  void expect_as_printed(const std::string& store, const Words& starts = {""}) const {
    std::size_t compared = 0;
    for (const Json& printed : json_lines(contents_of(fixture("printed.jsonl")))) {
      const std::string command = printed["command"].string();
      if (std::ranges::none_of(starts, [&](const std::string& start) { return command.starts_with(start); }))
        continue;
      Words words{"--json", "--store", store};
      for (const std::string_view word : split(command, ' ')) words.emplace_back(word);
      const Result result = box.run(words);
      EXPECT_EQ(result.status, printed["status"].number()) << command << ": " << result;
      Words rows;
      for (const Json& row : result.rows()) rows.push_back(row.text);
      expect_kept(printed["rows"], {"[" + join(rows, ",") + "]"}, command);
      ++compared;
    }
    EXPECT_GE(compared, starts.size());
  }

  void expect_same_records(const std::string& store) const {
    EXPECT_THAT(box.ok({"log", "--store", store}).out, StartsWith(contents_of(fixture("export.jsonl"))));
    box.ok({"verify", "--store", store, "--checkpoint", fixture("checkpoint"), "--key",
            fixture("verifier.key")});
  }

  // The tasks that one pass sends. The sender is a stand-in.
  std::multiset<std::string> send() const {
    write_file(box / "wakes", "");
    box.run({"pickup", "--once", "--remind", "0s", "--", "sh", "-c", "cat >>wakes"});
    std::multiset<std::string> tasks;
    for (const Json& wake : json_lines(contents_of(box / "wakes"))) {
      for (const Json& ending : wake["endings"].items()) tasks.insert(ending["task"].string());
    }
    return tasks;
  }

  Sandbox box;
};

TEST_P(ReleasedStore, PrintsWhatTheReleasePrinted) {
  expect_as_printed("store");
  expect_same_records("store");
  box.kill_owner();
  expect_as_printed("store", {"status", "inbox", "cursors", "verify"});
  box.ok({"rebuild"});
  expect_as_printed("store", {"status", "inbox", "cursors", "verify"});
  EXPECT_THAT(contents_of(box.store() + "/head"), StartsWith("donelog 2 "));
}

TEST_P(ReleasedStore, SendsWhatWasOwedAndNothingAgain) {
  std::filesystem::copy(box / "saved", box.store() + "/unrecorded");
  box.ok({"wake", "parked", "retrying"});  // Whether these are due depends on the date.
  EXPECT_THAT(send(), ElementsAre("owed", "owed", "parked", "requeued", "retrying", "saved"));
  EXPECT_THAT(send(), ElementsAre());
  EXPECT_THAT(box.ok({"status", "in-flight", "uncertain"}).column("pickup"),
              ElementsAre("uncertain", "uncertain"));
  EXPECT_EQ(box.ok({"status", "saved"}).row()["reason"].string(), "the owner was away");

  EXPECT_TRUE(box.ok({"finish", "sent", "blocked", "--reason", "검토 필요"}).row()["duplicate"].boolean());
  EXPECT_EQ(box.ok({"finish", "running", "done"}).row()["attempt"].number(), 1);
  EXPECT_THAT(send(), ElementsAre("running"));
  box.ok({"verify"});
}

TEST_P(ReleasedStore, KnowsTheFilesAndRowsThatItHasRead) {
  box.ok({"adopt", "markers"});
  box.ok({"import", "rows.jsonl", "--type", "row", "--stream-from", "stream"});
  const std::size_t head = json_lines(contents_of(fixture("export.jsonl"))).size();
  EXPECT_EQ(box.ok({"log", "--from", std::to_string(head + 1)}).out, "");
}

TEST_P(ReleasedStore, GivesEachCursorWhatItHadLeft) {
  const auto read_by = [&](const std::string& cursor) {
    return box.ok({"subscribe", cursor, "--once"}).column("stream");
  };
  EXPECT_THAT(read_by("level"), ElementsAre());
  EXPECT_THAT(read_by("parking"), ElementsAre());
  box.ok({"cursors", "retry", "parking"});
  EXPECT_THAT(read_by("parking"), ElementsAre("bad", "bad"));
}

TEST_P(ReleasedStore, ReadsItsBackup) {
  expect_as_printed("backup",
                    {"status", "inbox", "verify", "audit", "prove", "log", "why", "cursors parked"});
  expect_same_records("backup");
}

TEST_P(ReleasedStore, RestoresItsBackupAndItsExport) {
  for (const auto& [from, store] :
       {std::pair(box / "backup", "from-backup"), {fixture("export.jsonl"), "from-export"}}) {
    SCOPED_TRACE(from);
    box.ok({"restore", from, "--store", store});
    expect_same_records(store);
    expect_as_printed(store, {"status --as-of", "inbox --as-of", "log"});
    EXPECT_EQ(box.ok({"inbox", "--store", store}).column("task"), box.ok({"inbox"}).column("task"));
  }
  box.ok({"verify", "--export", fixture("export.jsonl"), "--checkpoint", fixture("checkpoint"), "--key",
          fixture("verifier.key")});
}

INSTANTIATE_TEST_SUITE_P(Of, ReleasedStore, ::testing::Values("0.1.0"));

}  // namespace
}  // namespace donelog::testing
