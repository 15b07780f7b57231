#include <algorithm>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/base/text.h"
#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

Words endings_in(const Sandbox& box) {
  return box
      .ok({"log", "--type", "task.done", "--type", "task.failed", "--type", "task.blocked", "--type",
           "task.escalated"})
      .column("stream");
}

Json result_of(const Sandbox& box, const std::string& task) {
  return box.ok({"log", "--stream", task, "--type", "task.result_written", "--last", "1"})
      .row()["event"]["data"];
}

// As "attempt state pickup".
std::string summary_of(const Sandbox& box, const std::string& task) {
  const Json status = box.ok({"status", task}).row();
  return fmt::format("{} {} {}", status["attempt"].number(), status["state"].string(),
                     status["pickup"].string());
}

TEST(Finish, RecordsTheEnvelopeAndTheEnding) {
  const Sandbox box;
  const Json finished =
      box.ok({"finish", "task-544.1", "FAILED", "--reason", "품질 검사 실패", "--report", "out/r.md"}).row();
  EXPECT_EQ(
      finished.text,
      R"({"task":"task-544.1","attempt":1,"state":"failed","position":2,"duplicate":false,"newer":null,"shares_stream":false})");
  const Json envelope = result_of(box, "task-544.1");
  EXPECT_EQ(envelope["task_id"].string(), "task-544.1");
  EXPECT_EQ(envelope["terminal_state"].string(), "FAILED");
  EXPECT_EQ(envelope["report_path"].string(), "out/r.md");
  EXPECT_EQ(envelope["reason"].string(), "품질 검사 실패");
  EXPECT_FALSE(envelope["callback_schedule_created"].boolean());
  EXPECT_TRUE(envelope["pickup_required"].boolean());
  for (const char* field : {"result_path", "callback_context", "ts"})
    EXPECT_NE(envelope[field].text, "") << field;
  EXPECT_EQ(summary_of(box, "task-544.1"), "1 failed owed");
  EXPECT_EQ(box.run({"finish", "other", "Success"}).out, "other ended as done (attempt 1, position 4).\n");
}

TEST(Finish, TakesAnyReason) {
  const Sandbox box;
  const std::pair<Words, std::string> cases[] = {
      {{"--reason", ""}, ""},
      {{"--reason="}, ""},
      {{"--reason", "-1 tests passed"}, "-1 tests passed"},
      {{"--reason", "--help"}, "--help"},
      {{"--reason", "--"}, "--"},
      {{"--reason=--no-wake=x"}, "--no-wake=x"},
      {{"--reason", "two\nlines"}, "two\nlines"},
      {{"--reason", "실\xED\x8C"}, "실\uFFFD"},
  };
  for (int i = 0; auto [words, reason] : cases) {
    const std::string task = fmt::format("t{}", i++);
    words.insert(words.begin(), {"finish", task, "failed"});
    box.ok(words);
    EXPECT_EQ(box.ok({"status", task}).row()["reason"].string(), reason);
  }
}

TEST(Finish, FiftyAtOnceWithTenRepeatsGiveFortyEndings) {
  const Sandbox box;
  std::vector<Process> executors;
  executors.reserve(50);
  for (int i = 0; i < 50; ++i)
    executors.push_back(box.start({"finish", fmt::format("task-{}", i % 40), "done", "--json"}));
  int repeats = 0;
  for (Process& executor : executors) repeats += executor.wait().row()["duplicate"].boolean() ? 1 : 0;
  EXPECT_EQ(repeats, 10);
  EXPECT_EQ(endings_in(box).size(), 40);
  EXPECT_EQ(box.ok({"inbox"}).rows().size(), 40);
}

TEST(Finish, OwesOneWakePerDistinctEnding) {
  struct Case {
    std::string task;
    std::vector<Words> steps;  // The arguments of `finish`, or none for an acknowledgement.
    std::string outcomes;      // For each `finish`: N if it is new, and R if it is a repeat.
  };
  const Words qc{"failed", "--reason", "QC"};
  const Case cases[] = {
      {"the-same-again", {qc, qc}, "NR"},
      {"empty-reason-second", {qc, {"failed"}}, "NR"},
      {"empty-reason-first", {{"failed"}, qc}, "NR"},
      {"another-reason", {qc, {"failed", "--reason", "OOM"}}, "NN"},
      {"failed-done-failed", {qc, {"done"}, qc}, "NNN"},
      {"new-content", {{"done"}, {"done", "--data", "1"}}, "NR"},
      {"another-attempt", {qc, {"failed", "--reason", "QC", "--attempt", "2"}}, "NN"},
      {"failure-after-ack", {qc, {}, qc}, "NN"},
      {"same-done-after-ack", {{"done"}, {}, {"success"}}, "NR"},
      {"other-done-after-ack", {{"done"}, {}, {"done", "--report", "r.md"}}, "NN"},
  };
  const Sandbox box;
  for (const Case& c : cases) {
    SCOPED_TRACE(c.task);
    std::string outcomes;
    for (Words step : c.steps) {
      const bool acknowledges = step.empty();
      step.insert(step.begin(), {acknowledges ? "ack" : "finish", c.task});
      const bool duplicate = box.ok(step).row()["duplicate"].boolean();
      if (!acknowledges) outcomes += duplicate ? 'R' : 'N';
    }
    EXPECT_EQ(outcomes, c.outcomes);
    EXPECT_EQ(std::ranges::count(endings_in(box), c.task), std::ranges::count(c.outcomes, 'N'));
  }
  EXPECT_EQ(box.ok({"log", "--stream", "new-content", "--type", "task.result_written"}).rows().size(), 2);
  EXPECT_EQ(box.ok({"log", "--stream", "the-same-again"}).rows().size(), 2);
}

TEST(Finish, OutlivesABadIdleTimeAndNamesAStoreThatIsAFile) {
  const Sandbox box;
  EXPECT_EQ(box.run({"finish", "t", "done"}, {.env = {{"DONELOG_IDLE", "soon"}}}).status, 0);

  write_file(box / "file", "");
  const Result result = box.run({"finish", "t", "done", "--store", "file"});
  EXPECT_EQ(result.status, 5);
  EXPECT_THAT(result.err, ::testing::HasSubstr("file is not a folder"));
}

TEST(Finish, FindsItsAttempt) {
  const Sandbox box;
  const auto attempt = [&](Words words, const std::string& executor) {
    words.insert(words.begin(), {"finish", "t"});
    return box.ok(words, {.env = {{"DONELOG_TASK", executor}, {"DONELOG_ATTEMPT", "2"}}})
        .row()["attempt"]
        .number();
  };
  EXPECT_EQ(attempt({"blocked"}, "another-task"), 1);
  EXPECT_EQ(attempt({"blocked"}, "t"), 2);
  EXPECT_EQ(attempt({"blocked", "--attempt", "3"}, "t"), 3);
  EXPECT_EQ(attempt({"done"}, ""), 3);
  // A late ending of an older attempt is owed, and leaves the state alone.
  EXPECT_EQ(attempt({"failed"}, "t"), 2);
  EXPECT_EQ(summary_of(box, "t"), "3 done owed");
  EXPECT_EQ(box.ok({"inbox"}).row()["open"].items().size(), 5);

  const Result bad =
      box.run({"finish", "t", "done"}, {.env = {{"DONELOG_TASK", "t"}, {"DONELOG_ATTEMPT", "x"}}});
  EXPECT_EQ(bad.status, 2);
  EXPECT_THAT(bad.err, HasSubstr("DONELOG_ATTEMPT"));
}

TEST(Finish, WithNoWakeSendsNothingButAFailureReachesTheInbox) {
  const Sandbox box;
  box.ok({"finish", "phase", "done", "--no-wake"});
  box.ok({"finish", "broken", "failed", "--no-wake"});
  EXPECT_EQ(summary_of(box, "phase"), "1 done none");
  EXPECT_FALSE(result_of(box, "phase")["pickup_required"].boolean());
  EXPECT_THAT(box.ok({"inbox"}).column("task"), ElementsAre("broken"));
  box.write_in_store("pickup.enabled", "enabled\n");
  box.ok({"pickup", "--once", "--", "tee", "wakes"});
  EXPECT_EQ(contents_of(box / "wakes"), "");
}

TEST(Status, ListsFiltersAndNamesWhatIsMissing) {
  const Sandbox box;
  box.ok({"finish", "b", "done"});
  box.ok({"finish", "a", "escalated"});
  box.ok({"finish", "c", "failed"});
  EXPECT_THAT(box.ok({"status"}).column("task"), ElementsAre("a", "b", "c"));
  EXPECT_THAT(box.ok({"status", "--state", "Failed"}).column("task"), ElementsAre("c"));
  EXPECT_THAT(box.ok({"inbox"}).column("task").back(), "b");

  const Result partly = box.run({"status", "c", "absent", "b", "--json"});
  EXPECT_EQ(partly.status, 1);
  EXPECT_THAT(partly.column("task"), ElementsAre("c", "b"));
  EXPECT_THAT(json_lines(partly.err).at(0)["message"].string(), HasSubstr("absent"));
}

TEST(Status, ListsMoreTasksThanAPageHolds) {
  const Sandbox box;
  ASSERT_EQ(box.shell("seq 1100 | xargs -P 8 -I % donelog finish task-% done").status, 0);
  for (const char* command : {"status", "inbox"}) {
    EXPECT_EQ(box.ok({command}).rows().size(), 1100);
    EXPECT_EQ(std::ranges::count(box.run({command}).out, '\n'), 1101);
  }
}

TEST(Ack, ClearsUpToAPositionAndLeavesLaterEndings) {
  const Sandbox box;
  box.ok({"finish", "t", "failed"});
  box.ok({"finish", "t", "done"});
  const Result bare = box.run({"ack", "t"});
  EXPECT_EQ(bare.status, 3);
  EXPECT_THAT(bare.err, HasSubstr("t@2"));
  EXPECT_THAT(bare.err, HasSubstr("t@4"));

  EXPECT_THAT(box.run({"ack", "t@2"}).out, HasSubstr("still has 1 open ending"));
  EXPECT_TRUE(box.ok({"ack", "t@2"}).row()["duplicate"].boolean());
  EXPECT_EQ(summary_of(box, "t"), "1 done owed");
  EXPECT_FALSE(box.ok({"ack", "t"}).row()["duplicate"].boolean());
  EXPECT_TRUE(box.ok({"ack", "t"}).row()["duplicate"].boolean());
  EXPECT_EQ(summary_of(box, "t"), "1 done acked");
  EXPECT_EQ(box.ok({"inbox"}).out, "");
  EXPECT_EQ(box.run({"ack", "absent"}).status, 1);
  EXPECT_EQ(box.run({"ack", "--wake", "absent"}).status, 1);
  EXPECT_EQ(box.run({"wake", "t"}).status, 1);
}

TEST(Ack, ByWakeClearsOnlyWhatItCarriedAndWakeOwesAnother) {
  const Sandbox box;
  box.ok({"finish", "a", "done"});
  box.ok({"finish", "b", "failed"});
  box.write_in_store("pickup.enabled", "enabled\n");
  box.ok({"pickup", "--once", "--", "tee", "wakes"});
  EXPECT_EQ(summary_of(box, "a"), "1 done sent");
  EXPECT_FALSE(box.ok({"wake", "a"}).row()["duplicate"].boolean());
  EXPECT_EQ(summary_of(box, "a"), "1 done owed");

  box.ok({"finish", "b", "done"});
  const std::string wake = json_lines(contents_of(box / "wakes")).at(0)["wake"].string();
  EXPECT_EQ(box.ok({"ack", "--wake", wake}).rows().size(), 2);
  EXPECT_THAT(box.ok({"inbox"}).column("task"), ElementsAre("b"));
}

TEST(Ack, AndWakeRefuseAnExecutorsOwnTask) {
  const Sandbox box;
  box.ok({"finish", "mine", "done"});
  box.ok({"finish", "theirs", "done"});
  const Launch executor{.env = {{"DONELOG_TASK", "mine"}}};
  for (const char* command : {"wake", "ack"}) {
    const Result refused = box.run({command, "mine"}, executor);
    EXPECT_NE(refused.status, 0);
    EXPECT_THAT(refused.err, HasSubstr("mine"));
    box.ok({command, "theirs"}, executor);
  }
  EXPECT_THAT(box.ok({"inbox"}).column("task"), ElementsAre("mine"));
}

TEST(Inbox, ShowsCommandsThatAShellRunsAsTheyAre) {
  const Sandbox box;
  const std::string store = box / "my store";
  for (const char* task : {"작업-1", "it's", "a;b$(c)"}) box.ok({"--store", store, "finish", task, "failed"});
  const std::string shown = box.run({"inbox", "--store", store}).out;
  int commands = 0;
  for (const std::string_view line : split(shown, '\n')) {
    const std::size_t start = line.find("donelog --store");
    if (start == std::string_view::npos) continue;
    EXPECT_EQ(box.shell(std::string(line.substr(start))).status, 0) << line;
    ++commands;
  }
  EXPECT_EQ(commands, 3);
  EXPECT_THAT(box.run({"inbox", "--store", store}).out, Not(HasSubstr("failed")));
}

}  // namespace
}  // namespace donelog::testing
