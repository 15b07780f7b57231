// Commands that start their work elsewhere and return.

#include <csignal>

#include "tests/cli/lifecycle.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;

// It ends as its task's name says, once it is let go.
constexpr const char* kAgent = R"(#!/bin/sh
until test -e "$HOME/go"; do sleep 0.02; done
donelog finish "$DONELOG_TASK" "${DONELOG_TASK%-*}"
)";

struct RunLauncher : LifecycleTest {
  void SetUp() override {
    write_file(box / "agent", kAgent);
    box.shell("chmod +x agent");
  }

  // The line that `run` gives in place of this one, which it must refuse.
  std::string advice_for(const std::string& line) const {
    const Result result = box.shell("donelog --json run " + line);
    EXPECT_EQ(result.status, 2) << result;
    const std::string hint = json_lines(result.err).at(0)["hint"].string();
    return hint.substr(hint.find(": ") + 2);
  }

  void expect_own_endings(const Words& tasks) const {
    for (const std::string& task : tasks) EXPECT_TRUE(becomes("running", task)) << task;
    write_file(box / "go", "");
    for (const std::string& task : tasks) EXPECT_TRUE(becomes(task.substr(0, task.find('-')), task)) << task;
    EXPECT_EQ(count("task.died"), 0);
  }
};

TEST_F(RunLauncher, ThatUsesAServerIsRefusedWithALineThatWorks) {
  const std::pair<std::string, std::string> cases[] = {
      {"done-1", "-- tmux -S s -f /dev/null new-session -d -s main 'cd && ./agent'"},
      {"failed-2", "--team '개발 1' -- tmux -S s new -ds other ./agent now"},
      {"blocked-3", "-- env A=1 tmux -S s new-window -d -t main: -c ~ ./agent \\; list-windows"},
      {"failed-4", R"(-- sh -c 'A=agent; tmux -S s new -d "./$A $DONELOG_TASK" >/dev/null 2>&1 # go')"},
      {"done-5", "-- tmux -S s send-keys -t shell: ./agent Enter"},
      {"failed-6", "--finish-on-exit -- setsid -f ./agent"},
      {"failed-7", "--finish-on-exit -- sh -c 'nohup ./agent >/dev/null 2>&1 &'"},
      {"done-8", "-- sh -c 'tmux -S s new -d ./agent && echo started; exit 0'"},
      {"failed-9", "--finish-on-exit -- sh -c 'nohup ./agent >/dev/null 2>&1 & echo started'"},
  };
  Words tasks;
  for (const auto& [task, rest] : cases) {
    SCOPED_TRACE(rest);
    if (task == "done-5") box.shell("tmux -S s new -ds shell sh");
    const std::string line = advice_for(fmt::format("{} {}", task, rest));
    EXPECT_EQ(box.run({"status", task}).status, 1);
    EXPECT_EQ(box.shell(line).status, 0) << line;
    tasks.push_back(task);
  }
  expect_own_endings(tasks);
  EXPECT_EQ(status("failed-2")["team"].string(), "개발 1");
}

TEST_F(RunLauncher, AtTheEndOfAScriptIsRefusedToo) {
  write_file(
      box / "launch",
      "#!/bin/bash\r\n# It's a launcher.\r\ncd\ntmux -S s new-session -d \\\n  ./agent\necho started\n\n");
  for (const std::string command : {"./launch", "bash launch"}) {
    EXPECT_THAT(advice_for("t -- " + command), HasSubstr("-- sh -c ./agent"));
  }
}

TEST_F(RunLauncher, OfTheNextTaskIsLetThrough) {
  const std::string tmux = "tmux -S s -f /dev/null new -d";
  box.shell(
      fmt::format(R"(donelog run done-1 -- sh -c 'donelog finish done-1 done; {} "sleep 1000"')", tmux));
  EXPECT_EQ(state("done-1"), "done");
  box.shell(fmt::format("donelog run done-2 --finish-on-exit -- {} 'donelog run failed-3 -- ./agent'", tmux));
  EXPECT_EQ(state("done-2"), "done");
  expect_own_endings({"failed-3"});
}

TEST_F(RunLauncher, LeavesNoAttemptToAnotherTask) {
  box.ok({"finish", "a", "failed"});
  box.shell("donelog run a -- sh -c 'tmux -S s -f /dev/null new -d; donelog finish a done'");
  box.ok({"start", "b", "--deadline", "1h"});
  box.shell("tmux -S s new-window -e DONELOG_TASK=b 'donelog finish b done'");
  EXPECT_TRUE(becomes("done", "b"));
  EXPECT_EQ(status("b")["attempt"].text, "1");
}

// Only the lines are checked, since tests have no systemd and no Docker of their own.
TEST_F(RunLauncher, OfAServiceOrAContainerIsRefused) {
  const std::string run = fmt::format(" run t --store {}", box.store());
  EXPECT_THAT(advice_for("t -- ./systemd-run --user --unit u -p A=1 agent -x"),
              ::testing::ContainsRegex("-p 'A=1' .*donelog" + run + " -- agent -x$"));
  EXPECT_THAT(advice_for("t -- ./docker run --rm -dit --name n image agent -d"),
              HasSubstr(run + " --finish-on-exit -- ./docker run --rm --name n image agent -d"));
  for (const std::string attached : {"./systemd-run --scope agent", "./docker run --rm image agent -d"}) {
    EXPECT_EQ(box.shell("donelog run t -- " + attached).status, 127);
  }
}

TEST_F(RunLauncher, ThatLeavesAProcessIsFollowed) {
  const std::pair<std::string, std::string> cases[] = {
      {"done-1", "setsid -f ./agent"},
      {"failed-2", "sh -c 'nohup ./agent >/dev/null 2>&1 &'"},
      {"blocked-3", "setsid -f sh -c 'sleep 0.2; setsid -f sh -c \"./agent &\"'"},
      {"failed-4", "sh -c 'tmux -S s -f /dev/null new -d ./agent; sleep 0'"},
  };
  Words tasks;
  for (const auto& [task, command] : cases) {
    const Result result = box.shell(fmt::format("exec donelog run {} -- {}", task, command));
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(result.err, HasSubstr(task + " goes on in pid"));
    tasks.push_back(task);
  }
  expect_own_endings(tasks);
}

TEST_F(RunLauncher, DoesNotHideADeath) {
  box.shell("donelog run quiet -- setsid -f sh -c 'until test -e go; do sleep 0.02; done'");
  EXPECT_EQ(state("quiet"), "running");
  write_file(box / "go", "");
  EXPECT_TRUE(becomes("died", "quiet"));

  EXPECT_EQ(box.shell("donelog run crashed -- sh -c 'sleep 1000 & exit 3'").status, 3);
  EXPECT_EQ(state("crashed"), "died");
}

}  // namespace
}  // namespace donelog::testing
