#include <gmock/gmock.h>

#include "tests/cli/agents.h"

namespace donelog::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

struct AgentSenders : AgentTest {
  AgentSenders() {
    box.ok({"init", "--claude"});
    box.write_in_store("pickup.enabled", "enabled\n");
  }

  const Launch own_tmux{.env = {{"TMUX_TMPDIR", box.path()}}};
};

TEST_F(AgentSenders, AHeadlessAgentGetsThePromptAndNoSecondStartsBesideIt) {
  write_file(box / "collector",
             fmt::format(R"(cat >>~/prompts; pwd >~/where; until test -e ~/go; do sleep 0.01; done
    echo 'turn Handled.' | {0} claude own
    echo 'turn Dispatched.' | setsid donelog run "sub-$$" --no-wake -- {0} claude sub; exit 3)",
                         stand_in()));
  box.write_in_store("donelog.conf", "[pickup]\nagent = sh ../collector\nagent-directory = ~/login\n");
  sh("donelog finish first failed; donelog pickup --once; donelog finish second failed");
  ASSERT_TRUE(appears("where"));
  EXPECT_EQ(contents_of(box / "where"), box / "login\n");
  EXPECT_THAT(sh("donelog pickup --once"), HasSubstr("NOOP_BUSY"));
  EXPECT_THAT(contents_of(box / "prompts"), AllOf(HasSubstr("first@2 failed"), Not(HasSubstr("second"))));

  const Process runner = box.start({"pickup"});
  write_file(box / "go", "");
  ASSERT_TRUE(opens(2, "collector-pickup"));
  EXPECT_THAT(contents_of(box / "prompts"), HasSubstr("second@"));
  EXPECT_EQ(count("task.wake_sent"), 2U);
  EXPECT_EQ(status("collector-pickup")["pickup"].string(), "held");
  // Only what it dispatched raised alerts.
  EXPECT_EQ(sh("donelog log --type task.overdue --json | jq -r .stream | cut -c-4"), "sub-\nsub-\n");
}

TEST_F(AgentSenders, APaneIsTypedIntoOnlyWhileItsAgentIsIdle) {
  box.write_in_store("donelog.conf", "[pickup]\npane = boss\nbackoff = 1ms\n");
  sh("donelog finish t failed --reason 'rm -rf INJECTED'");
  const auto pass = [&] { return box.run({"pickup", "--once"}, own_tmux).out; };
  const auto type = [&](const std::string& line) {
    sh(fmt::format("rm -f typed-in; tmux send-keys -t boss {} Enter 'sh echo >~/typed-in' Enter",
                   shell_word(line)),
       own_tmux);
    ASSERT_TRUE(appears("typed-in"));
  };
  sh("tmux new-session -d -s other sh", own_tmux);
  EXPECT_THAT(pass(), HasSubstr("WAKE_FAILED"));
  sh("tmux new-session -d -s boss sh; donelog wake t", own_tmux);
  EXPECT_THAT(pass(), HasSubstr("has no agent"));

  type(fmt::format("cd login; exec {} claude boss", stand_in()));
  type("turn Ready.");
  type("prompt");
  sh("donelog wake t");
  EXPECT_THAT(pass(), HasSubstr("NOOP_BUSY"));
  type("idle");
  EXPECT_THAT(pass(), HasSubstr("WAKE_SENT"));
  ASSERT_TRUE(appears("typed"));
  EXPECT_THAT(contents_of(box / "typed"),
              AllOf(HasSubstr("donelog inbox --store"), Not(HasSubstr("INJECTED"))));

  sh("donelog finish u failed");
  EXPECT_THAT(pass(), HasSubstr("NOOP_BUSY"));
  type("ask");
  EXPECT_THAT(pass(), HasSubstr("NOOP_BUSY"));
  type("turn Handled.");
  type(R"(sh donelog observe '{"type":"agent-turn-complete","thread-id":"boss"}')");
  EXPECT_EQ(count("task.overdue"), 1U);  // From before it was known for a collector.
  EXPECT_EQ(state("login-boss"), "unknown");
  EXPECT_THAT(pass(), HasSubstr("WAKE_SENT"));
}

TEST_F(AgentSenders, WhatATmuxServerInheritedMakesNoAgentACollectorOrAnExecutor) {
  const Process job =
      box.start({"run", "job", "--", "sh", "-c",
                 "DONELOG_COLLECTOR=bots tmux new-session -d sleep 1000; echo >up; exec sleep 1000"},
                own_tmux);
  ASSERT_TRUE(appears("up"));
  sh(fmt::format("cd login; tmux new-session -d {}",
                 shell_word(fmt::format("printf 'ask\\ndie\\n' | {} claude c0ffee", stand_in()))),
     own_tmux);
  EXPECT_TRUE(becomes("died", "login-c0ffee"));
  EXPECT_EQ(open("job"), "");
}

using RunInTmux = AgentSenders;

TEST_F(RunInTmux, TheExecutorHasAPaneAndTheCallersVariablesAndItsLastWordsAreKept) {
  sh("DONELOG_TASK=stale OLD=server tmux new-session -d -s t_1 sleep 1000", own_tmux);
  write_file(
      box / "work",
      R"(test -t 0 && echo "$DONELOG_TASK ${OLD-new} $API_KEY $PWD $1 $2"; until test -e ~/go; do sleep 0.01; done; exit 1)");
  sh("cd login; API_KEY=hunter2222 donelog run t.1 --tmux --team dev1 -- sh ../work 'a;' --tmux", own_tmux);
  EXPECT_EQ(state("t.1"), "running");
  const std::string attach = box.ok({"why", "t.1"}).row()["attach"].string();
  EXPECT_THAT(sh("donelog why t.1"), HasSubstr(attach));
  EXPECT_TRUE(eventually([&] {
    return sh(fmt::format("line='{}'; ${{line/attach/capture-pane -p}}", attach)).starts_with("t.1 new");
  }));
  write_file(box / "go", "");
  ASSERT_TRUE(becomes("died", "t.1"));
  EXPECT_EQ(status("t.1")["output"]["stdout"].string(),
            fmt::format("t.1 new [masked] {} a; --tmux\n", box / "login"));
  EXPECT_EQ(status("t.1")["team"].string(), "dev1");

  sh("donelog run t --tmux -- sh -c 'echo at once; donelog finish failed'; donelog wait t || true", own_tmux);
  EXPECT_EQ(status()["output"]["stdout"].string(), "at once\n");
  sh("donelog run t --tmux -- sh -c 'echo before the kill; sleep 1000'", own_tmux);
  ASSERT_TRUE(appears("store/attempts/t@2/stdout"));
  sh("tmux kill-server", own_tmux);
  ASSERT_TRUE(becomes("died"));
  EXPECT_EQ(status()["output"]["stdout"].string(), "before the kill\n");
  EXPECT_THAT(box.run({"run", "t", "--tmux", "--", "/bin/true"}, {.env = {{"PATH", "/nowhere"}}}).err,
              HasSubstr("apt install tmux"));
}

}  // namespace
}  // namespace donelog::testing
