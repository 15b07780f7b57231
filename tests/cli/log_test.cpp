#include <filesystem>
#include <set>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/base/text.h"
#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string with_status(const Result& result) {
  return fmt::format("{} {}", result.status, result.out);
}

TEST(Emit, RecordsACloudEventAndNumbersIt) {
  const Sandbox box;
  EXPECT_EQ(box.ok({"emit", "a.b", "s", "--id", "1", "--data", R"({ "z": 1.0, "a": [] })"}).out,
            "{\"position\":1,\"version\":1,\"duplicate\":false}\n");
  box.ok({"emit", "a.b", "other", "--source", "ci", "--time", "2026-07-03 14:05"},
         {.env = {{"TZ", "KST-9"}}});
  EXPECT_EQ(box.run({"emit", "a.b", "s"}).out, "Recorded at position 3, as version 2 of s.\n");

  const std::vector<Json> records = box.records();
  ASSERT_EQ(records.size(), 3);
  EXPECT_EQ(
      records[0]["event"].text,
      R"({"specversion":"1.0","id":"1","source":"donelog:cli","type":"a.b","subject":"s","data":{"z":1.0,"a":[]}})");
  EXPECT_EQ(records[1]["event"]["source"].string(), "ci");
  EXPECT_EQ(records[1]["event"]["time"].string(), "2026-07-03T05:05:00.000000Z");
}

TEST(Emit, TwelveAtOnceOnANewStoreGiveTwelveRecords) {
  const Sandbox box;
  std::vector<Process> writers;
  writers.reserve(12);
  for (int i = 0; i < 12; ++i) writers.push_back(box.start({"emit", "t", "s", "--json"}));
  std::set<std::uint64_t> positions;
  for (Process& writer : writers) positions.insert(writer.wait().row()["position"].number());
  EXPECT_EQ(positions.size(), 12);
  EXPECT_EQ(box.records().size(), 12);
}

TEST(Emit, TellsADuplicateFromAConflict) {
  const Sandbox box;
  const auto emit = [&](const std::string& id, const std::string& data, const std::string& expect) {
    return with_status(box.run({"emit", "t", "s", "--json", "--id", id, "--data", data, "--expect", expect}));
  };
  EXPECT_THAT(emit("1", R"({"a":1,"b":2})", "0"),
              HasSubstr(R"(0 {"position":1,"version":1,"duplicate":false})"));
  const std::string first = box.ok({"log"}).out;
  box.ok({"stop"});
  // Equal as JSON, under an expectation that is stale by now.
  EXPECT_THAT(emit("1", R"({"b":2.0,"a":1})", "0"),
              HasSubstr(R"(0 {"position":1,"version":1,"duplicate":true})"));
  EXPECT_EQ(emit("1", R"({"a":1,"b":3})", "1"), "3 ");
  EXPECT_EQ(emit("2", "null", "0"), "3 ");
  EXPECT_EQ(box.ok({"log"}).out, first);
  // The refusal did not use up the id.
  EXPECT_THAT(emit("2", "null", "1"), HasSubstr(R"(0 {"position":2,"version":2,"duplicate":false})"));
}

TEST(Emit, KeepsEveryDigitInEveryOutput) {
  const Sandbox box;
  const std::string data = "[12345678901234567890123,0.1234567890123456789]";
  write_file(box / "data.json",
             "\xEF\xBB\xBF[\r\n  12345678901234567890123,\r\n  0.1234567890123456789\r\n]\r\n");
  box.ok({"emit", "t", "argument", "--data", data});
  box.ok({"emit", "t", "file", "--data", "@data.json"});
  box.ok({"emit", "t", "stdin", "--data", "@-"}, {.input = data});
  box.ok({"finish", "task", "done", "--data", data});
  for (const char* stream : {"argument", "file", "stdin"}) {
    EXPECT_THAT(box.run({"log", "--stream", stream}).out, HasSubstr(data));
    EXPECT_THAT(box.ok({"log", "--stream", stream}).out, HasSubstr(data));
  }
  EXPECT_THAT(box.ok({"log", "--stream", "task"}).out, HasSubstr(data));
}

// Written apart from the product's own, so that the two can disagree.
std::string without_space_between_tokens(std::string_view text) {
  std::string kept;
  bool in_string = false;
  bool escaped = false;
  for (const char c : text) {
    if (in_string || std::string_view(" \t\r\n").find(c) == std::string_view::npos) kept += c;
    if (c == '"' && !escaped) in_string = !in_string;
    escaped = c == '\\' && !escaped;
  }
  return kept;
}

TEST(Emit, KeepsTheSpellingOfEveryValidJsonDocument) {
  const auto folder = public_data("json-valid");
  if (!folder) GTEST_SKIP() << "json-valid/ is not in the public data folder";
  const Sandbox box;
  Words paths;
  for (const auto& file : std::filesystem::directory_iterator(*folder)) {
    if (file.path().extension() != ".json") continue;
    paths.push_back(std::filesystem::absolute(file.path()));
    box.ok({"emit", "t", "s", "--data", "@" + paths.back()});
  }
  ASSERT_GT(paths.size(), 90);
  const std::string lines = box.ok({"log"}).out;
  const auto records = split(lines, '\n');
  ASSERT_EQ(records.size(), paths.size() + 1);
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const std::string ending = "\"data\":" + without_space_between_tokens(contents_of(paths[i])) + "}";
    EXPECT_TRUE(records[i].substr(0, records[i].rfind(",\"salt\":")).ends_with(ending))
        << paths[i] << " became " << records[i];
  }
}

TEST(Emit, TakesInputRightUpToTheLimits) {
  const Sandbox box;
  const std::string envelope =
      R"({"specversion":"1.0","id":"1","source":"s","type":"t","subject":"s","data":""})";
  const auto emit = [&](std::size_t event_bytes) {
    const std::string data =
        std::string(2'000'000, ' ') + '"' + std::string(event_bytes - envelope.size(), 'x') + '"';
    return box.run({"emit", "t", "s", "--id", "1", "--source", "s", "--data", "@-"}, {.input = data}).status;
  };
  EXPECT_EQ(emit(1024 * 1024 + 1), 2);
  EXPECT_EQ(emit(1024 * 1024), 0);
  const std::string deep = std::string(128, '[') + std::string(128, ']');
  box.ok({"emit", "t", std::string(512, 's'), "--data", deep});
  box.ok({"finish", std::string(200, 't'), "done", "--data", deep});
}

TEST(Log, FiltersWithInclusiveBounds) {
  const Sandbox box;
  for (const auto& [type, stream] :
       {std::pair{"a.x", "s"}, {"b.x", "s"}, {"a.y", "r"}, {"c", "s"}, {"a.x", "r"}}) {
    box.ok({"emit", type, stream});
  }
  const Words times = box.ok({"log"}).column("recorded");
  const std::pair<Words, std::string> cases[] = {
      {{}, "1 2 3 4 5"},
      {{"--stream", "s"}, "1 2 4"},
      {{"--stream", "absent"}, ""},
      {{"--type", "a.*"}, "1 3 5"},
      {{"--type", "c", "--type", "*.y"}, "3 4"},
      {{"--from", "2", "--to", "4"}, "2 3 4"},
      {{"--from", "0", "--to", "1"}, "1"},
      {{"--from", "6"}, ""},
      {{"--last", "2"}, "4 5"},
      {{"--last", "0"}, ""},
      {{"--last", "2", "--stream", "s", "--to", "3"}, "1 2"},
      {{"--since", times.at(1), "--until", times.at(3)}, "2 3 4"},
      {{"--since", "1h"}, "1 2 3 4 5"},
      {{"--until", "1h"}, ""},
  };
  for (auto [words, positions] : cases) {
    SCOPED_TRACE(join(words, " "));
    words.insert(words.begin(), "log");
    EXPECT_EQ(join(box.ok(words).column("position"), " "), positions);
  }
}

TEST(Log, EndsQuietlyOnAClosedPipeButNotOnAFailedWrite) {
  const Sandbox box;
  box.ok({"emit", "t", "s", "--data", "@-"}, {.input = '"' + std::string(900'000, 'x') + '"'});
  const Result cut = box.shell("donelog log --json | head -c 1");
  EXPECT_EQ(with_status(cut), "0 {");
  EXPECT_EQ(cut.err, "");
  for (const char* script : {"donelog log --json >/dev/full", "donelog log >/dev/full", "donelog log >&-"}) {
    const Result failed = box.shell(script);
    EXPECT_EQ(failed.status, 5) << script;
    EXPECT_THAT(failed.err, HasSubstr("cannot write to stdout"));
  }
}

TEST(Stop, EndsTheOwnerAndSucceedsWithoutOne) {
  const Sandbox box;
  EXPECT_FALSE(box.ok({"stop"}).row()["stopped"].boolean());
  EXPECT_FALSE(std::filesystem::exists(box.store()));
  box.ok({"emit", "t", "s"});
  EXPECT_TRUE(box.owner());
  EXPECT_TRUE(box.ok({"stop"}).row()["stopped"].boolean());
  EXPECT_FALSE(box.owner());
  EXPECT_THAT(box.run({"stop"}).out, Not(HasSubstr("Stopped")));
}

}  // namespace
}  // namespace donelog::testing
