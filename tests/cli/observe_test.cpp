#include <gmock/gmock.h>

#include "tests/cli/agents.h"

namespace donelog::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct Observing : AgentTest {
  Observing() { box.ok({"init", "--claude", "--codex"}); }

  static std::string has_open(const std::string& alerts, const std::string& task = "login-c0ffee") {
    return fmt::format(
        R"sh(sh test "$(donelog status {} --json | jq -j '[.open[].alert] | join(" ")')" = '{}')sh"
        "\n",
        task, alerts);
  }
};

TEST_F(Observing, EachWaitIsANewAlertThatClearsWhenTheAgentGoesOn) {
  converse("prompt\ntool\n" + has_open("") + "turn One.\n" + has_open("turn_ended") + "compact\n" +
           has_open("turn_ended") + "prompt\n" + has_open("") + "ask\n" + has_open("question") +
           "background\n" + has_open("question") + "tool\n" + has_open("") + "background\n" + has_open("") +
           "limit\n" + has_open("api_error") + "turn One.\n" + has_open("turn_ended") +
           "prompt\nclose prompt_input_exit");
  EXPECT_EQ(count("task.overdue"), 4U);
  EXPECT_EQ(count("task.started"), 1U);
  EXPECT_EQ(count("task.done") + count("task.died"), 0U);
  EXPECT_EQ(state("login-c0ffee") + ' ' + open(), "unknown ");
  EXPECT_EQ(box.ok({"stats"}).column("failure_rate").at(0), "null");

  converse("prompt\nlimit\ndie");
  ASSERT_TRUE(becomes("died", "login-c0ffee"));
  EXPECT_EQ(open(), "api_error died");
  EXPECT_EQ(status("login-c0ffee")["attempt"].number(), 2U);
}

TEST_F(Observing, WhatAnAgentSaidLastOutlastsItsClosingUnlessItsUserWasThere) {
  box.write_in_store("pickup.enabled", "enabled\n");
  const std::string wake = "sh donelog pickup --once -- true\n";
  converse("turn Done.\n" + wake + "close", "claude headless");
  converse("turn Done.\nclose prompt_input_exit", "claude unsent");
  converse("turn Done.\n" + wake + "close prompt_input_exit", "claude read");
  converse("limit\n" + wake + "close prompt_input_exit", "claude limited");
  converse("ask\nclose", "claude moot");
  EXPECT_THAT(box.ok({"inbox"}).column("task"), ElementsAre("login-headless", "login-unsent"));
}

TEST_F(Observing, UnderRunItSpeaksOfThatTaskInThatStore) {
  converse(
      "turn Which one?\n" + has_open("turn_ended", "t") + "prompt\nsh donelog finish done\nturn Done.\nclose",
      "claude a", "donelog run t --deadline 1h --");
  EXPECT_EQ(open("t"), "done");
  converse(
      "turn Hm.\nsh test $(donelog status u --json | jq .deadline) != null\nprompt\nclose prompt_input_exit",
      "claude b", "donelog run u --deadline 1h --");
  EXPECT_EQ(state("u") + ' ' + status("u")["pickup"].string(), "unknown held");
  converse("close", "claude c", "donelog run v --finish-on-exit --");
  EXPECT_EQ(state("v"), "done");
  converse("limit\ndie", "claude d", "donelog run w --store ../other --");
  EXPECT_EQ(open("w --store other"), "api_error died");
  converse("ask\n" + has_open("question", "x") + "sh donelog finish done\nturn Done.\nclose", "claude e",
           "donelog start x; DONELOG_TASK=x");
  EXPECT_EQ(state("x") + ' ' + open("x"), "done done");
  EXPECT_THAT(box.ok({"status"}).column("task"), ElementsAre("t", "u", "v", "x"));
}

TEST_F(Observing, AnAgentThatAnExecutorStartsIsNotThatExecutor) {
  converse(fmt::format("ask\nsh printf 'turn Helped.\\nclose\\n' | {} claude helper\n", stand_in()) +
               has_open("question", "t"),
           "claude a", "donelog run t --");
  EXPECT_EQ(open("t") + ", " + open("login-helper"), "died, turn_ended");
}

TEST_F(Observing, AHeadlessExecutorHasOneEndingThatTellsAll) {
  converse("prompt\nturn Done.\nclose", "claude a -p", "donelog run fine --finish-on-exit --");
  converse("prompt\nturn Done.\nclose", "claude b -p", "donelog run forgot --");
  converse("prompt\nlimit\nclose", "claude c -p", "donelog run limited --");
  EXPECT_EQ(count("task.overdue"), 0U);
  EXPECT_EQ(open("fine") + open("forgot") + open("limited"), "donedieddied");
  EXPECT_THAT(status("limited")["reason"].string(), HasSubstr("API error: rate_limit"));
}

TEST_F(Observing, AConversationKeepsItsTaskInAnotherDirectoryAndThroughAScript) {
  write_file(box / "hook",
             "input=$(cat); echo \"$input\" | perl -e '$json = <>; open(OUT, \"|donelog observe\"); print "
             "OUT $json; close OUT'\n");
  write_file(
      box / "steps",
      R"(say() { echo "{\"session_id\": \"a1\", \"hook_event_name\": \"$1\", \"cwd\": \"$2\"}" | sh hook; }
    say SessionStart '/work/.my app@2'; say Stop /work/sub; donelog status --json; say SessionEnd /tmp; true)");
  const Result result = box.shell("cp /bin/bash claude; ./claude steps");
  EXPECT_EQ(result.row()["task"].string() + ' ' + result.row()["state"].string(), "my-app-2-a1 running");
  EXPECT_EQ(state("my-app-2-a1"), "unknown");
}

TEST_F(Observing, ATurnThatCodexReportsTwiceIsOneAlert) {
  const auto notify = [](const char* thread, int turn, const char* message) {
    return fmt::format(
        R"(donelog observe '{{"type":"agent-turn-complete","thread-id":"{}","turn-id":"{}","last-assistant-message":{}}}')",
        thread, turn, message);
  };
  converse("prompt\nturn Done.\nsh " + notify("c0ffee", 1, "\"Done.\"") + "\nclose", "codex c0ffee");
  EXPECT_EQ(count("task.overdue"), 1U);
  sh(fmt::format("cd login; {}; {}", notify("alone", 1, "null"), notify("alone", 2, "null")));
  EXPECT_EQ(count("task.overdue"), 3U);
  EXPECT_EQ(state("login-alone") + ' ' + open("login-alone"), "running turn_ended");
}

TEST_F(Observing, NothingMakesItFailOrSpeak) {
  const Launch secret{
      .input =
          R"({"session_id":"s","hook_event_name":"Stop","last_assistant_message":"key hunter2222 \ud83d )"
          "\xFF\"}",
      .env = {{"API_KEY", "hunter2222"}},
      .directory = box / "login"};
  EXPECT_EQ(box.run({"observe"}, secret).out, "");
  EXPECT_THAT(status("login-s")["open"].items().at(0)["reason"].string(), HasSubstr("key [masked]"));
  box.write_in_store("donelog.conf", "nonsense\n");
  for (const std::string& input : Words{"", "{", "[]", "{}", R"({"session_id":"s","hook_event_name":"New"})",
                                        std::string(1'000'000, '[')}) {
    for (const Words& words : {Words{"observe"}, Words{"observe", "--json"}, Words{"observe", "--no-such"},
                               Words{"--store", "/proc/no", "observe"}}) {
      const Result result = box.run(words, {.input = input});
      EXPECT_EQ(result.status, 0) << result;
      EXPECT_EQ(result.out, "");
    }
  }
}

TEST_F(Observing, WhatAHungOwnerDoesNotTakeIsRecordedOnceItGoesOn) {
  const auto signal = [](const char* name) { return fmt::format("sh kill -{} $(cat ~/owner)\n", name); };
  const Process keeper = box.start({"wait", "never"});
  ASSERT_TRUE(eventually([&] { return box.owner().has_value(); }));
  write_file(box / "owner", std::to_string(*box.owner()));
  converse("prompt\n" + signal("STOP") + "tool\nturn Saved.\nclose");
  sh("kill -CONT $(cat owner)");
  ASSERT_TRUE(becomes("unknown", "login-c0ffee"));
  ASSERT_TRUE(opens(1, "login-c0ffee"));
  EXPECT_EQ(open(), "turn_ended");
  EXPECT_EQ(count("task.started"), 1U);
  EXPECT_EQ(count("task.overdue"), 1U);
}

}  // namespace
}  // namespace donelog::testing
