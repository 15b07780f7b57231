#include "tests/cli/lifecycle.h"

#include <unistd.h>

#include <csignal>

#include "cli/protocol/local_connection.h"
#include "cli/protocol/task_routes.h"

namespace donelog::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

using Start = LifecycleTest;
using Death = LifecycleTest;
using RunCommand = LifecycleTest;
using Wait = LifecycleTest;
using Why = LifecycleTest;

std::string pid_of(const Process& process) {
  return std::to_string(process.pid());
}

// The pid that a script wrote into a file.
pid_t pid_in(const std::string& path) {
  EXPECT_TRUE(eventually([&] { return contents_of(path).ends_with('\n'); }));
  return static_cast<pid_t>(parse_number(trim(contents_of(path))).value());
}

TEST_F(Start, OpensAttemptsAndShowsThemRunning) {
  const Process executor = sleeper();
  EXPECT_EQ(box.ok({"start", "t"}).row().text,
            R"({"task":"t","attempt":1,"position":1,"wake":true,"overlaps":[]})");
  box.ok({"start", "t", "--team", "개발1", "--pid", pid_of(executor), "--deadline", "2h"});
  EXPECT_THAT(box.run({"status"}).out,
              ContainsRegex("t +running +2 .* 개발1 +pid " + pid_of(executor) + ", deadline 2"));
  EXPECT_EQ(box.ok({"inbox"}).out, "");

  box.ok({"finish", "t", "failed"}, {.env = {{"DONELOG_TASK", "t"}, {"DONELOG_ATTEMPT", "1"}}});
  EXPECT_EQ(state(), "running");
  EXPECT_EQ(status()["pickup"].string(), "owed");
  EXPECT_THAT(box.run({"inbox"}).out, ContainsRegex("t +failed +1 .* owed +개발1"));
}

TEST_F(Start, RefusesBadInputAndStoresNothing) {
  const Words cases[] = {{"start", ""},
                         {"start", "t", "--pid", "0"},
                         {"start", "t", "--pid", ""},
                         {"start", "t", "--deadline", "0s"},
                         {"start", "t", "--team", "a\nb"},
                         {"attach", "t"},
                         {"run", "t"},
                         {"wait", "a/b"},
                         {"wait", "t", "--timeout", "soon"},
                         {"why", "a b"}};
  for (const Words& words : cases) EXPECT_EQ(box.run(words).status, 2) << join(words, " ");
  EXPECT_FALSE(store_exists(box.store()));
  box.ok({"finish", "t", "done"});
  EXPECT_EQ(box.run({"attach", "t", "--pid", "1"}).status, 1);
}

TEST_F(Start, ADeadlineKeepsTheOwnerUpAndAlertsOnce) {
  box.ok({"start", "t", "--deadline", "1s"}, {.env = {{"DONELOG_IDLE", "50ms"}}});
  ASSERT_TRUE(eventually([&] { return access((box.store() + "/donelog.sock").c_str(), F_OK) != 0; }));
  const std::string left = format_time(SystemClock().now());
  EXPECT_LT(box.ok({"log", "--type", "task.overdue"}).row()["recorded"].string(), left);
  EXPECT_EQ(state(), "running");
  EXPECT_THAT(box.run({"inbox"}).out, ContainsRegex("t +overdue"));
  box.ok({"ack", "t"});
  box.kill_owner();
  EXPECT_EQ(count("task.overdue"), 1);
}

TEST_F(Death, IsAnEndingThatWakesTheCollector) {
  const Process executor = sleeper();
  box.write_in_store("pickup.enabled", "enabled\n");
  box.ok({"start", "t"});
  box.ok({"attach", "t", "--pid", pid_of(executor)});
  const Process runner = box.start({"pickup", "--", "sh", "-c", "cat >>wakes"});
  ASSERT_TRUE(eventually([&] { return runner.running() && box.run({"inbox"}).status == 0; }));
  box.kill_owner();
  executor.signal(SIGKILL);  // Nobody reaps it, so it stays a zombie.
  ASSERT_TRUE(eventually([&] { return contents_of(box / "wakes").ends_with('\n'); }));
  EXPECT_EQ(json_lines(contents_of(box / "wakes")).at(0)["endings"].items().at(0)["state"].string(), "died");
}

TEST_F(Death, IsSeenByAnOwnerThatWouldBeIdle) {
  const Process executor = sleeper();
  box.ok({"start", "t", "--pid", pid_of(executor)}, {.env = {{"DONELOG_IDLE", "50ms"}}});
  const auto has_left = [&] { return access((box.store() + "/donelog.sock").c_str(), F_OK) != 0; };
  EXPECT_FALSE(eventually(has_left, 700ms));
  executor.signal(SIGKILL);
  ASSERT_TRUE(eventually(has_left));
  const std::string left = format_time(SystemClock().now());
  EXPECT_LT(box.ok({"log", "--type", "task.died"}).row()["recorded"].string(), left);
}

TEST_F(Death, BeforeTheStartIsNotLost) {
  const Result result = box.shell("true & wait $!; donelog start t --pid $!");
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("has ended already"));
  EXPECT_TRUE(becomes("died"));
}

TEST_F(Death, FollowsFromARebootOrAReusedPidButNotFromAnotherNamespace) {
  const Process executor = sleeper();
  const ProcessId real = identify(executor.pid());
  const std::tuple<std::string, ProcessId, std::string> cases[] = {
      {"alive", real, "running"},
      {"elsewhere", {real.boot, real.pid_namespace + 1, INT32_MAX, real.started}, "running"},
      {"reused", {real.boot, real.pid_namespace, real.pid, real.started + 1}, "died"},
      {"rebooted", {"an-earlier-boot", real.pid_namespace + 1, real.pid, real.started}, "died"},
  };
  LocalConnection connection(box.store(), IfMissing::kCreate);
  for (const auto& [task, process, wanted] : cases)
    ask(connection, kStartRoute, {.task = task, .process = process});
  ASSERT_TRUE(becomes("died", "rebooted"));
  for (const auto& [task, process, wanted] : cases) EXPECT_EQ(state(task), wanted) << task;
  EXPECT_THAT(status("rebooted")["reason"].string(), HasSubstr("restarted"));
  EXPECT_THAT(box.run({"why", "elsewhere"}).out, HasSubstr("unwatched"));
  EXPECT_THAT(box.run({"why", "alive"}).out, ::testing::Not(HasSubstr("unwatched")));
}

TEST_F(Death, InARealPidNamespaceIsKnownOnlyToRun) {
  if (!can_unshare()) GTEST_SKIP() << "This machine has no user namespaces.";
  box.ok({"emit", "note", "s"});
  for (const std::string unshare : {"unshare -Upfc --mount-proc --keep-caps ", "unshare -Upfc "}) {
    EXPECT_EQ(box.shell(unshare + "sh -c 'donelog start t --pid $$'").status, 0);
    EXPECT_EQ(box.shell(unshare + "donelog run wrapped -- false").status, 1);
  }
  box.kill_owner();
  EXPECT_THAT(box.ok({"log", "--type", "task.died"}).column("stream"), ElementsAre("wrapped", "wrapped"));
}

TEST_F(Death, NeverFollowsARealEnding) {
  const Result result = box.shell(
      "seq 40 | xargs -P 8 -I N bash -c 'donelog start tN --pid $$ && exec donelog finish tN done'");
  ASSERT_EQ(result.status, 0) << result;
  box.kill_owner();  // The next one sweeps.
  EXPECT_EQ(count("task.done"), 40);
  EXPECT_EQ(count("task.died"), 0);
}

TEST_F(RunCommand, ExitsAsItsCommandDidAndRecordsHow) {
  write_file(box / "plain", "");
  const struct {
    std::string line;
    int status;
    std::string state;
    std::string reason;
  } cases[] = {
      {"-- sh -c 'donelog finish $DONELOG_TASK blocked --reason why; exit 7'", 7, "blocked", "why"},
      {"-- true", 0, "died", "status 0, without finish"},
      {"-- sh -c 'kill -9 $$'", 137, "died", "signal 9"},
      {"-- ./missing", 127, "died", "could not start"},
      {"-- ./plain", 126, "died", "could not start"},
      {"--finish-on-exit -- true", 0, "done", ""},
      {"--finish-on-exit -- sh -c 'exit 3'", 3, "failed", "status 3"},
      {"--finish-on-exit -- donelog finish t escalated", 0, "escalated", ""},
      {"--finish-on-exit -- donelog stop", 0, "done", ""},
  };
  for (std::uint64_t attempt = 0; const auto& c : cases) {
    SCOPED_TRACE(c.line);
    EXPECT_EQ(box.shell("trap '' CHLD; exec donelog run t " + c.line).status, c.status);
    const Json now = status();
    EXPECT_EQ(now["state"].string(), c.state);
    EXPECT_THAT(now["reason"].string(), HasSubstr(c.reason));
    EXPECT_EQ(now["open"].items().size(), ++attempt);
  }
}

TEST_F(RunCommand, PassesOnStdinTheTerminalAndTheStore) {
  const Result result = box.run({"run", "t", "--store", "other", "--", "sh", "-c",
                                 "test -t 1 && echo $(cat) $DONELOG_TASK $DONELOG_ATTEMPT $DONELOG_STORE"},
                                {.input = "typed", .terminal = true});
  EXPECT_EQ(trim(result.out), "typed t 1 " + box / "other");
}

TEST_F(RunCommand, ForwardsSignals) {
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) {
    const std::string task = std::to_string(signal);
    Process wrapper = box.start({"run", task, "--", "sh", "-c", "echo $$ >$DONELOG_TASK; exec sleep 1000"});
    pid_in(box / task);
    wrapper.signal(signal);
    EXPECT_EQ(wrapper.wait().status, 128 + signal);
    EXPECT_THAT(status(task)["reason"].string(), HasSubstr("signal " + task));
  }
}

TEST_F(RunCommand, DiesOnlyWithItsCommandEvenIfTheOwnerIsKilledToo) {
  Process wrapper = box.start({"run", "t", "--", "sh", "-c", "echo $$ >pid; exec sleep 1000"});
  const pid_t executor = pid_in(box / "pid");
  wrapper.signal(SIGKILL);
  wrapper.wait();
  box.kill_owner();
  EXPECT_EQ(state(), "running");
  box.kill_owner();
  kill(executor, SIGKILL);
  ASSERT_TRUE(eventually([&] { return !is_alive(executor); }));
  EXPECT_EQ(state(), "died");
}

TEST_F(RunCommand, RunsNothingWithoutARecord) {
  EXPECT_EQ(box.shell("cp $(which donelog) . && ./donelog run t -- touch ran").status, 5);
  EXPECT_NE(access((box / "ran").c_str(), F_OK), 0);
}

TEST_F(Wait, BlocksUntilAllHaveEndedThroughAKilledOwner) {
  box.ok({"start", "a"});
  Process waiter = box.start({"wait", "a", "unborn", "--json"});
  box.ok({"finish", "a", "done"});
  box.kill_owner();
  box.ok({"start", "unborn"});
  EXPECT_TRUE(waiter.running());
  box.ok({"finish", "unborn", "done"});
  const Result result = waiter.wait();
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.column("task"), ElementsAre("a", "unborn"));
}

TEST_F(Wait, SaysNoToAFailureOrATimeout) {
  const Result unknown = box.run({"wait", "t", "--timeout", "50ms"});
  EXPECT_EQ(unknown.status, 1);
  EXPECT_THAT(unknown.err, AllOf(HasSubstr("timed out"), HasSubstr("never heard of t")));
  box.ok({"start", "t", "--deadline", "1ms"});
  EXPECT_EQ(box.run({"wait", "t", "--timeout", "200ms", "--json"}).row()["state"].string(), "running");
  box.ok({"finish", "t", "failed"});
  const Result failed = box.run({"wait", "t"});
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.out, HasSubstr("failed"));
}

TEST_F(Why, FollowsATaskFromItsStartToItsAcknowledgement) {
  const auto causes = [&] {
    Words names;
    for (const Json& holdup : box.ok({"why", "t"}).row()["holdups"].items())
      names.push_back(holdup["cause"].string());
    return join(names, " ");
  };
  const auto take_advice = [&] { return box.shell(box.ok({"why", "t"}).row()["next"].string()).status; };
  box.ok({"start", "t"});
  EXPECT_EQ(causes(), "running");
  box.ok({"finish", "t", "failed", "--reason", "QC\nFAIL"});
  EXPECT_EQ(causes(), "sending_off no_runner due");
  EXPECT_THAT(box.run({"inbox"}).err, AllOf(HasSubstr("sending is off"), HasSubstr("no runner is alive")));
  box.write_in_store("pickup.enabled", "enabled\n");
  EXPECT_EQ(causes(), "no_runner due");
  box.run({"pickup", "--once", "--backoff", "5m", "--", "false"});
  EXPECT_THAT(causes(), HasSubstr("backoff"));
  box.ok({"wake", "t"});
  box.ok({"pickup", "--once", "--", "true"});
  EXPECT_EQ(causes(), "awaiting_ack");
  EXPECT_EQ(box.run({"inbox"}).err, "");
  EXPECT_EQ(take_advice(), 0);
  EXPECT_THAT(box.run({"why", "t"}).out,
              AllOf(HasSubstr("Attempt 1 started"), HasSubstr(R"("QC\nFAIL")"),
                    HasSubstr("Nothing is left to do"), Not(HasSubstr("donelog "))));
  EXPECT_EQ(box.run({"why", "other"}).status, 1);
}

}  // namespace
}  // namespace donelog::testing
