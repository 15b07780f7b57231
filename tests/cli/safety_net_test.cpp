// What keeps an ending from going unseen: the context's fallback, unrecorded/, finish-task.sh and the hook.

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cli/protocol/local_connection.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/unicode.h"
#include "projections/tasks/unrecorded.h"
#include "tests/cli/lifecycle.h"

namespace donelog::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

using Context = LifecycleTest;
using Unrecorded = LifecycleTest;
using DropIn = LifecycleTest;
using Hook = LifecycleTest;

// A client with no donelogd beside it.
constexpr const char* kLoneClient = "cp -n $(which donelog) . && ./donelog ";

// The block of docs/guides/tasks.md that starts with these words.
std::string documented(const std::string& start) {
  const std::string page = contents_of(source_path("docs/guides/tasks.md"));
  const std::size_t at = page.find("\n" + start) + 1;
  EXPECT_NE(at, 0) << start;
  return page.substr(at, page.find("```", at) - at);
}

// Runs the commands that the hook gives, as the collector would.
void obey(const Sandbox& box, const std::string& briefing) {
  std::string script = "set -e\n";
  for (const std::string_view line : split(briefing, '\n')) {
    if (line.starts_with("  donelog ack ")) script.append(line) += '\n';
  }
  EXPECT_EQ(box.shell(script, {.env = {{"DONELOG_STORE", std::nullopt}}}).status, 0) << script;
}

TEST_F(Context, HasThreeTiersAndNeverCostsTheEnding) {
  const std::tuple<std::string, std::string, bool> cases[] = {
      {"donelog start $T --schedule-id A1; echo '{\"schedule_id\":\"B\"}' >$C", "dispatched_marker", false},
      {"donelog start $T --schedule-id ''; echo '{\"schedule_id\":\"B\"}' >$C", "fallback_schedule_id",
       false},
      {R"(printf '\xef\xbb\xbf{\r\n"schedule_id": "",\r\n"dispatch": {"schedule_id": 7}}\r\n' >$C)",
       "fallback_schedule_id", false},
      {"echo '{\"schedule_id\":null}' >$C", "unresolved_fail_closed", true},
      {"echo '{\"schedule_id\":\"a\\nb\"}' >$C", "unresolved_fail_closed", true},
      {"echo '{\"schedule' >$C", "unresolved_fail_closed", true},
      {"echo '[\"schedule_id\"]' >$C", "unresolved_fail_closed", true},
      {"mkfifo $C", "unresolved_fail_closed", true},
      {"mkdir $C", "unresolved_fail_closed", true},
      {"C=missing", "unresolved_fail_closed", true},
      {"C=", "unresolved_fail_closed", true},
  };
  for (int i = 0; const auto& [set_up, context, warns] : cases) {
    SCOPED_TRACE(set_up);
    const std::string task = fmt::format("t{}", i++);
    const Result result = box.shell(
        fmt::format("T={0} C={0}.json; {1}; donelog finish $T done --context \"$C\"", task, set_up));
    EXPECT_EQ(result.status, 0);
    EXPECT_EQ(result.err.find("warning: --context") != std::string::npos, warns) << result;
    EXPECT_EQ(status(task)["callback_context"].string(), context);
    EXPECT_EQ(status(task)["pickup"].string(), "owed");
  }
}

TEST_F(Unrecorded, WaitsForAnOwnerWithItsKeysMasked) {
  write_file(box / "keys", "KEY=hush-0123456789\n");
  box.write_in_store("donelog.conf", fmt::format("[key]\nfile = {}\nname = KEY\n", box / "keys"));
  const Result result =
      box.shell(kLoneClient +
                std::string(R"(finish t failed --reason 'a hush-0123456789' --data '["hush-0123456789"]')"));
  EXPECT_EQ(result.status, 5);
  EXPECT_THAT(result.err,
              AllOf(HasSubstr("is saved in " + box.store() + "/unrecorded/"), HasSubstr("donelogd")));
  EXPECT_THAT(box.shell("cat store/unrecorded/*").out, AllOf(HasSubstr("\"time\""), Not(HasSubstr("hush"))));
  EXPECT_THAT(box.shell(kLoneClient + std::string("hook")).out, HasSubstr("1 ending in unrecorded/"));

  EXPECT_EQ(status()["reason"].string(), "a [masked]");
  EXPECT_EQ(count_unrecorded(box.store()).waiting, 0);
}

TEST_F(Unrecorded, OutlivesAHungOwnerAndCountsOnce) {
  for (const bool resumes : {true, false}) {
    const std::string task = resumes ? "resumed" : "killed";
    const Process executor = sleeper();
    box.ok({"start", task, "--pid", std::to_string(executor.pid())});
    const pid_t owner = box.owner().value();
    kill(owner, SIGSTOP);
    EXPECT_EQ(box.run({"finish", task, "failed", "--patience", "100ms"}).status, 5);
    executor.signal(SIGKILL);
    kill(owner, resumes ? SIGCONT : SIGKILL);
    EXPECT_TRUE(
        eventually([&] { return state(task) != "running" && count_unrecorded(box.store()).waiting == 0; }));
  }
  EXPECT_THAT(box.ok({"log", "--type", "task.failed", "--type", "task.died"}).column("stream"),
              ElementsAre("resumed", "killed"));
}

TEST_F(Unrecorded, KeepsWhatRunSaw) {
  box.ok({"emit", "note", "s"});
  const std::string owner = std::to_string(box.owner().value());
  const Result result = box.run(
      {"run", "t", "--finish-on-exit", "--patience", "100ms", "--", "sh", "-c", "kill -STOP " + owner});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("is saved in"));
  box.kill_owner();
  EXPECT_EQ(state(), "done");
}

TEST_F(Unrecorded, OutlivesADamagedStore) {
  box.ok({"finish", "old", "done"});
  box.ok({"stop"});
  box.shell("mv store/db aside");
  EXPECT_EQ(box.run({"finish", "t", "done"}).status, 5);
  box.shell("rm -rf store/db; mv aside store/db");
  EXPECT_EQ(state(), "done");
}

TEST_F(Unrecorded, OutlivesAFullDisk) {
  if (!can_unshare()) GTEST_SKIP() << "This machine has no user namespaces.";
  write_file(box / "script", R"sh(
    mkdir disk && mount -t tmpfs -o size=24m none disk && export DONELOG_STORE=$PWD/disk/store || exit
    donelog start small >/dev/null && donelog stop >/dev/null
    cat /dev/zero >disk/filler
    donelog finish small failed --reason whole; echo $?
    donelog finish large failed --reason "$(printf %020000d 0)"; echo $?
    rm disk/filler
    donelog wait small large --timeout 50s --json | jq -r '.reason | length'
    donelog stop >/dev/null)sh");
  const Result result = box.shell("unshare -Urm bash script");
  EXPECT_EQ(result.out, "5\n5\n5\n400\n") << result;
  EXPECT_THAT(result.err, HasSubstr("with its text cut short"));
}

TEST_F(Unrecorded, SetsABadFileAsideAndGoesOn) {
  box.ok({"start", "t"});
  box.shell(R"(mkfifo a; echo '{"task' >b; echo '{"task":"a/b","state":"done"}' >c
               printf '\xef\xbb\xbf{"task": "t",\r\n"state": "done"}\r\n' >d; mv a b c d store/unrecorded)");
  ASSERT_TRUE(becomes("done"));
  EXPECT_EQ(count_unrecorded(box.store()).refused, 3);
  EXPECT_THAT(contents_of(refused_folder(box.store()) + "/c.why"), HasSubstr("a/b"));
  EXPECT_THAT(box.run({"inbox"}).err, HasSubstr("refused 3 requests"));
  EXPECT_THAT(box.run({"hook"}).out, HasSubstr("refused 3 requests"));
}

TEST_F(DropIn, LinesOfTheManualRecordEveryBranch) {
  write_file(box / "qc.json", R"({"failures":3})");
  write_file(box / "donelog-finish-task", contents_of(source_path("tools/finish-task.sh")));
  const std::string script =
      "set -euo pipefail; PATH+=:$HOME; task=$outcome team=dev schedule_id=7F report=r.md qc_result=qc.json "
      "why='-- no "
      "way'\n" +
      documented("donelog start ") + documented("source ") + "echo went on";
  const std::pair<std::string, std::string> cases[] = {{"success", "done "},
                                                       {"qc_failed", "failed QC FAIL"},
                                                       {"blocked", "blocked -- no way"},
                                                       {"escalated", "escalated -- no way"},
                                                       {"no_state_file", "escalated state_file_missing"}};
  for (const auto& [outcome, ending] : cases) {
    const Result result = box.shell(script, {.env = {{"outcome", outcome}}});
    EXPECT_TRUE(result.out.ends_with(").\nwent on\n")) << result;
    const Json now = status(outcome);
    EXPECT_EQ(now["state"].string() + " " + now["reason"].string(), ending);
    EXPECT_EQ(now["callback_context"].string(), "dispatched_marker");
    EXPECT_EQ(now["pickup"].string(), "owed");
  }
}

TEST_F(DropIn, FinishTaskRecordsTheBareEndingWhenItsDataIsRefused) {
  const std::string prelude = "set -Eeuo pipefail; trap 'echo trapped' ERR; source " +
                              shell_word(source_path("tools/finish-task.sh")) + "\n";
  const std::tuple<std::string, std::string, std::string> cases[] = {
      {"donelog_finish $T failed QC --data '{oops'", "--data: .*the reason given: QC", "owed"},
      {"donelog_finish $T failed --data @missing --no-wake", "there is no file", "held"},
      {"donelog_finish $T failed --reson x", "no flag", "owed"},
      {"donelog_finish $T failed --attempt ''", "--attempt", "owed"},
      {"DONELOG_TASK=$T DONELOG_ATTEMPT=x donelog_finish $T failed", "DONELOG_ATTEMPT", "owed"},
      {"donelog_finish $T failed \"$(printf %0200000d 0)\"", "too long", "owed"},
  };
  for (int i = 0; const auto& [line, reason, pickup] : cases) {
    SCOPED_TRACE(line);
    const std::string task = fmt::format("t{}", i++);
    EXPECT_EQ(box.shell(prelude + line + "; echo went on", {.env = {{"T", task}}}).out, "went on\n");
    EXPECT_THAT(status(task)["reason"].string(), ContainsRegex(reason));
    EXPECT_EQ(status(task)["pickup"].string(), pickup);
  }
  const Result lost = box.shell(
      prelude + "donelog_finish; DONELOG=./missing donelog_finish t done; echo $DONELOG_FINISH_STATUS");
  EXPECT_EQ(lost.out, "127\n");
  EXPECT_THAT(lost.err, HasSubstr("NOT recorded"));
  EXPECT_EQ(box.spawn({source_path("tools/finish-task.sh"), "t", "blocked", "why"}).wait().status, 0);
  EXPECT_EQ(state(), "blocked");
  EXPECT_EQ(box.spawn({source_path("tools/finish-task.sh"), "t", "dnoe"}).wait().status, 2);
}

TEST_F(Hook, TellsTheNextPromptOfEveryEnding) {
  const std::string settings = contents_of(source_path("tools/hook-settings.json"));
  EXPECT_EQ(documented("{\n  \"hooks\""), settings);
  const std::string command = Json{json::compact(settings)}["hooks"]["UserPromptSubmit"]
                                  .items()
                                  .at(0)["hooks"]
                                  .items()
                                  .at(0)["command"]
                                  .string();
  // The agent's write of a long prompt must not fail.
  const auto prompt = [&] { return box.shell("head -c 60000 /dev/zero | " + command); };
  EXPECT_EQ(prompt().out, "");
  EXPECT_FALSE(store_exists(box.store()));

  box.ok({"finish", "it's$HOME\u202e", "done"});
  box.ok({"finish", "b", "failed", "--no-wake", "--reason", "QC\"\n  donelog ack x@1"});
  const Result result = prompt();
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.out,
              AllOf(StartsWith("donelog: 2 tasks need"), ContainsRegex("- b@4 failed.*- it's"),
                    HasSubstr(R"("QC\"\n  donelog ack x@1")"), Not(HasSubstr("unresolved")),
                    HasSubstr("sending is off"), HasSubstr("no runner is alive"), Not(HasSubstr("\u202e"))));
  EXPECT_EQ(box.run({"hook", "--json"}).out, result.out);
  EXPECT_EQ(box.run({"hook"}, {.env = {{"DONELOG_TASK", "b"}}}).out, "");

  box.ok({"finish", "b", "done"});
  obey(box, result.out);
  EXPECT_THAT(box.ok({"inbox"}).column("task"), ElementsAre("b"));
  obey(box, prompt().out);
  EXPECT_EQ(prompt().out, "");
}

TEST_F(Hook, FitsAnyInboxAndClearsOnlyWhatItShowed) {
  LocalConnection connection(box.store(), IfMissing::kCreate);
  std::string long_text;
  for (int i = 0; i < 1000; ++i) long_text += "실패\x01😀";
  constexpr int kEndings = 72;
  for (int i = 0; i < kEndings; ++i) {
    ask(connection, kFinishRoute,
        {.task = fmt::format("t{}", std::max(i, 11)),
         .state = TaskState::kFailed,
         .reason = std::to_string(i) + long_text,
         .report = long_text});
  }
  EXPECT_THAT(box.run({"hook"}).out, ContainsRegex("later endings.*And [0-9]+ more tasks: donelog inbox"));
  std::size_t shown = 0;
  for (int prompts = 0; prompts < kEndings; ++prompts) {
    const std::string briefing = box.run({"hook"}).out;
    if (briefing.empty()) break;
    EXPECT_EQ(shorten(briefing, 10'000), briefing);
    shown += static_cast<std::size_t>(
        std::ranges::count_if(split(briefing, '\n'), [](auto line) { return line.starts_with("- "); }));
    obey(box, briefing);
  }
  EXPECT_EQ(shown, kEndings);
}

TEST_F(Hook, CountsAdoptedTasks) {
  LocalConnection connection(box.store(), IfMissing::kCreate);
  Ingest history;
  for (const std::string task : {"a", "b"})
    history.files.push_back({.task = task,
                             .name = task + ".done",
                             .sha256 = std::string(64, '0'),
                             .time = SystemClock().now() - 48h,
                             .adopt = true});
  ask(connection, kIngestRoute, history);
  EXPECT_THAT(box.run({"hook"}).out, AllOf(StartsWith("donelog: 2 adopted tasks"), HasSubstr("ack --adopted"),
                                           Not(HasSubstr("a@"))));
}

TEST_F(Hook, TurnsEveryFaultIntoOneLineAndExitsZero) {
  box.ok({"emit", "note", "s"});
  const std::string hung = fmt::format("kill -STOP {0}; trap 'kill -9 {0}' EXIT; ", box.owner().value());
  const std::pair<std::string, std::string> cases[] = {
      {"donelog hook --stroe x", "--store"},
      {"donelog --stroe x hook", "--store"},
      {"donelog --store $UNSET hook", "no command"},
      {"donelog --store my folder hook", "folder"},
      {"donelog hook --json extra", "extra"},
      {"donelog hook --$(printf %050000d 0)", "no flag"},
      {"DONELOG_STORE=relative donelog hook", "absolute"},
      {"env -u HOME -u DONELOG_STORE donelog hook", "HOME"},
      {"printf '[hook]\\na=1\\nb=2' >store/donelog.conf; trap 'rm store/donelog.conf' EXIT; donelog hook",
       "line 2"},
      {hung + "donelog hook", "has not answered"},
      {"donelog stop >&2; rm -r store/db; donelog hook", "cannot read the inbox"},
  };
  for (const auto& [line, cause] : cases) {
    const Result result = box.shell(line);
    EXPECT_EQ(result.status, 0) << line;
    EXPECT_THAT(result.out, AllOf(StartsWith("donelog: warning: "), HasSubstr(cause))) << line;
    EXPECT_EQ(std::ranges::count(result.out, '\n'), 1) << line;
  }
  EXPECT_EQ(box.run({"finsh", "hook", "done"}).status, 2);
}

TEST_F(Hook, NeitherWaitsForStdinNorMindsALostStdout) {
  box.ok({"finish", "t", "done"});
  box.shell("mkfifo silent");
  EXPECT_THAT(box.shell("donelog hook <>silent").out, HasSubstr("- t@2 done"));
  for (const char* line : {"donelog hook >&-", "donelog hook >/dev/full", "donelog hook <&- 2>&- | true"}) {
    EXPECT_EQ(box.shell(line).status, 0) << line;
  }
}

}  // namespace
}  // namespace donelog::testing
