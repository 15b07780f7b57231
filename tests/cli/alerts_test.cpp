#include <csignal>

#include <gtest/gtest.h>

#include "tests/cli/lifecycle.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;

struct Alerts : LifecycleTest {
  std::string alert(const std::string& task = "t") const {
    return status(task)["open"].items().at(0)["alert"].string();
  }
};

TEST_F(Alerts, SilenceAlertsOnceWithTheLastWordsAndTheEndingClearsIt) {
  Process run = box.start({"run", "t", "--idle", "300ms", "--", "sh", "-c",
                           "echo thinking; until test -e go; do sleep 0.05; done; donelog finish done"});
  ASSERT_TRUE(opens(1));
  EXPECT_EQ(alert(), "idle");
  EXPECT_EQ(state(), "running");
  EXPECT_THAT(sh("donelog hook"), HasSubstr("idle, reason \"no sign of life for 300ms\""));
  box.kill_owner();
  sh("donelog beat t; donelog start other --idle 600ms");
  ASSERT_TRUE(opens(1, "other"));
  write_file(box / "go", "");
  run.wait();
  EXPECT_EQ(box.ok({"log", "--stream", "t", "--type", "task.overdue"}).rows().size(), 1U);
  EXPECT_EQ(status()["open"].items().at(0)["state"].string(), "done");
}

TEST_F(Alerts, EachSignOfLifePutsItOffAndNoneIsRecorded) {
  // Each worker gives its sign for longer than it may be silent, and then looks at the inbox.
  write_file(
      box / "work",
      R"(for i in $(seq 35); do eval "$1"; sleep 0.1; done; donelog status $DONELOG_TASK --json >$DONELOG_TASK.json)");
  const auto worker = [&](const std::string& task, const std::string& sign, const Launch& launch = {}) {
    return box.start({"run", task, "--idle", "2500ms", "--log", task + ".log", "--", "sh", "work", sign},
                     launch);
  };
  std::array workers{worker("pipe", "echo ."), worker("terminal", "echo .", {.terminal = true}),
                     worker("beat", "donelog beat"), worker("log", "echo . >>log.log")};
  for (Process& each : workers) each.wait();
  for (const std::string task : {"pipe", "terminal", "beat", "log"}) {
    EXPECT_EQ(json_lines(contents_of(box / (task + ".json"))).at(0)["open_count"].number(), 0U) << task;
    EXPECT_EQ(box.ok({"log", "--stream", task}).rows().size(), 4U) << task;
  }
}

TEST_F(Alerts, ATaskThatDoesNotStartAlertsOnceAndAStartClearsThat) {
  sh("donelog expect t quick --within 1h --team dev1; donelog expect patient; donelog expect t --within "
     "200ms; donelog finish quick done");
  ASSERT_TRUE(opens(1));
  EXPECT_EQ(alert(), "not_started");
  EXPECT_EQ(state(), "expected");
  EXPECT_EQ(box.run({"wait", "patient", "--timeout", "10ms"}).status, 1);
  EXPECT_EQ(box.run({"attach", "t", "--pid", "1"}).status, 1);
  EXPECT_EQ(box.ok({"start", "t"}).row()["attempt"].number(), 1U);
  EXPECT_EQ(status()["open_count"].number(), 0U);
  EXPECT_EQ(status()["team"].string(), "dev1");
  EXPECT_TRUE(box.ok({"expect", "t"}).row()["running"].boolean());
  EXPECT_TRUE(box.ok({"finish", "quick", "done"}).row()["duplicate"].boolean());
  sh("donelog expect quick");
  EXPECT_EQ(box.ok({"finish", "quick", "done"}).row()["attempt"].number(), 2U);
  EXPECT_EQ(count("task.overdue"), 1U);
}

using Cancelling = LifecycleTest;

TEST_F(Cancelling, EndsWhatRunLaunchedGentlyAndThenNot) {
  write_file(box / "agent", R"(trap 'echo >termed; donelog finish failed' TERM
    setsid sh -c 'echo $$ >detached; exec sleep 1000' &
    env -i /bin/sh -c 'trap "" TERM; echo $$ >stubborn; exec /bin/sleep 1000' &
    donelog run other -- sh -c 'echo $$ >other; exec sleep 1000' &
    echo $$ >agent.pid; while :; do sleep 0.05; done)");
  Process run = box.start({"run", "t", "--", "sh", "agent"});
  for (const char* file : {"detached", "stubborn", "other", "agent.pid"}) ASSERT_TRUE(appears(file));
  const auto lives = [&](const char* file) { return is_alive(std::stoi(contents_of(box / file))); };
  EXPECT_FALSE(
      box.ok({"cancel", "t", "--reason", "not wanted", "--grace", "2s"}).row()["duplicate"].boolean());
  EXPECT_TRUE(appears("termed"));
  for (const char* file : {"detached", "stubborn", "agent.pid"}) EXPECT_FALSE(lives(file)) << file;
  EXPECT_TRUE(lives("other"));
  EXPECT_EQ(run.wait().status, 128 + SIGKILL);
  const std::vector<Json> open = status()["open"].items();
  ASSERT_EQ(open.size(), 1U);
  EXPECT_EQ(open[0]["state"].string() + ' ' + open[0]["pickup"].string() + ' ' + open[0]["reason"].string(),
            "cancelled owed not wanted");
}

TEST_F(Cancelling, SignalsANamedPidOnlyUnderKillAndOnlyIfNoOtherAttemptHasIt) {
  const Process dispatcher = sleeper();
  sh(fmt::format(
      "donelog start a --pid {0}; donelog start b --pid {0}; donelog expect later; donelog finish over done",
      dispatcher.pid()));
  EXPECT_THAT(box.run({"cancel", "a", "--kill"}).err, HasSubstr("a live attempt of b has it too"));
  EXPECT_THAT(box.run({"cancel", "b", "--no-wake"}).err, HasSubstr("donelog cancel b --attempt 1 --kill"));
  EXPECT_TRUE(dispatcher.running());
  EXPECT_EQ(status("b")["pickup"].string(), "held");
  EXPECT_TRUE(box.ok({"cancel", "b", "--kill"}).row()["duplicate"].boolean());
  EXPECT_FALSE(dispatcher.running());
  EXPECT_EQ(box.ok({"cancel", "later"}).row()["state"].string(), "cancelled");
  EXPECT_EQ(box.run({"cancel", "over"}).status, 3);
  EXPECT_EQ(box.run({"cancel", "nobody"}).status, 1);
  EXPECT_EQ(count("task.died"), 0U);
}

TEST_F(Cancelling, EndsTheChildrenOfANamedPidWithIt) {
  const Process script = box.spawn({"/bin/sh", "-c", "sleep 1000 & echo $! >child; wait"});
  ASSERT_TRUE(appears("child"));
  sh(fmt::format("donelog start t --pid {}; donelog cancel t --kill", script.pid()));
  EXPECT_NE(box.shell("grep -q 'State:.S' /proc/$(cat child)/status").status, 0);
}

TEST_F(Cancelling, SparesATmuxServerThatTheExecutorStartedAndItsLaterSessions) {
  Process run = box.start(
      {"run", "t", "--", "sh", "-c", "tmux -S sock new -d -s first sleep 1000; echo >up; exec sleep 1000"});
  ASSERT_TRUE(appears("up"));
  sh("tmux -S sock new -d -s mine sleep 1000; donelog cancel t");
  run.wait();
  sh("tmux -S sock has -t mine; tmux -S sock kill-server");
}

}  // namespace
}  // namespace donelog::testing
