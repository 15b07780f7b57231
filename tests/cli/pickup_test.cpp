#include <unistd.h>

#include <csignal>

#include <gmock/gmock.h>

#include "engine/process/lock.h"
#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAreArray;

// Stand-ins for a sender. Each appends what it is given to the file `wakes`.
constexpr const char* kSends = "cat >>wakes";
constexpr const char* kFails = "cat >>wakes; exit 1";
constexpr const char* kAwaitsGo = "cat >>wakes; until [ -e go ]; do sleep 0.02; done";

struct PickupCommand : ::testing::Test {
  void enable() const { box.write_in_store("pickup.enabled", "enabled\n"); }
  void go() const { write_file(box / "go", ""); }

  // Ends the tasks PREFIX0, PREFIX1 and so on, and returns their names.
  Words end(const std::string& prefix, int count = 1) const {
    Words tasks;
    for (int i = 0; i < count; ++i)
      box.ok({"finish", tasks.emplace_back(prefix + std::to_string(i)), "done"});
    return tasks;
  }

  Process start(Words flags, const std::string& sender = kSends, const Launch& launch = {}) const {
    flags.insert(flags.begin(), {"pickup", "--json"});
    flags.insert(flags.end(), {"--", "sh", "-c", sender});
    return box.start(flags, launch);
  }
  Result once(Words flags = {}, const std::string& sender = kSends, const Launch& launch = {}) const {
    flags.emplace_back("--once");
    return start(flags, sender, launch).wait();
  }

  // A line that a sender is still writing is left out.
  std::vector<Json> wakes() const {
    const std::string text = contents_of(box / "wakes");
    return json_lines(text.substr(0, text.rfind('\n') + 1));
  }
  Words woken() const {
    Words tasks;
    for (const Json& wake : wakes()) {
      for (const Json& ending : wake["endings"].items()) tasks.push_back(ending["task"].string());
    }
    return tasks;
  }
  bool await_wakes(std::size_t count) const {
    return eventually([&] { return wakes().size() >= count; });
  }
  Words inbox() const { return box.ok({"inbox"}).column("pickup"); }
  bool await_inbox(const Words& pickups) const {
    return eventually([&] { return inbox() == pickups; });
  }

  Sandbox box;
};

// Whether a runner has started the thread that takes SIGTERM, which it does just before its first pass.
bool handles_signals(const Process& runner) {
  return contents_of("/proc/" + std::to_string(runner.pid()) + "/status").find("Threads:\t1\n") ==
         std::string::npos;
}

TEST_F(PickupCommand, GivesTheSenderOneLineWhosePromptEndsWithAWorkingAck) {
  enable();
  const std::string position =
      box.ok({"finish", "task-42", "failed", "--reason", "QC FAIL"}).row()["position"].text;
  const Result result = once({}, "cat >>wakes; echo secret; echo secret >&2");
  ASSERT_EQ(result.status, 0) << result;
  ASSERT_THAT(wakes(), SizeIs(1));

  const Json wake = wakes()[0];
  const std::string id = wake["wake"].text;
  EXPECT_EQ(wake.text,
            R"({"wake":)" + id + R"(,"reminder":false,"prompt":)" + wake["prompt"].text +
                R"(,"endings":[{"task":"task-42","attempt":1,"state":"failed","reason":"QC FAIL",)" +
                R"("report":null,"position":)" + position +
                R"(,"callback_context":"unresolved_fail_closed","machine":null,"team":"","title":"",)" +
                R"("directory":")" + box.path() +
                R"(","duration":null,"data":null,"output":null,"group":"","alert":null,"reopened":false}],)" +
                R"("replaces":[],"collector":"pickup","escalation":false})");
  EXPECT_EQ(result.out, R"({"verdict":"WAKE_BUILT","task":"task-42","wake":)" + id + "}\n" +
                            R"({"verdict":"WAKE_SENT","task":"task-42","wake":)" + id + "}\n");
  EXPECT_THAT(inbox(), ElementsAre("sent"));

  const std::string prompt = wake["prompt"].string();
  const Result ack = box.shell(prompt.substr(prompt.rfind('\n')), {.env = {{"DONELOG_STORE", std::nullopt}}});
  EXPECT_EQ(ack.status, 0) << ack;
  EXPECT_THAT(inbox(), IsEmpty());
}

TEST_F(PickupCommand, TwentyRacingRunnersSendEachEndingOnce) {
  enable();
  const Words tasks = end("t", 40);
  std::vector<Process> runners;
  runners.reserve(20);
  for (int i = 0; i < 20; ++i) runners.push_back(start({"--once", "--batch", "2", "--max", "4"}));
  for (Process& runner : runners) EXPECT_EQ(runner.wait().status, 0);
  EXPECT_THAT(woken(), UnorderedElementsAreArray(tasks));
  EXPECT_THAT(inbox(), Each("sent"));
}

TEST_F(PickupCommand, NineteenTasksThatEndWhileTheSenderIsBusyAreAllSent) {
  enable();
  const Process runner = start({}, kAwaitsGo);
  end("first");
  ASSERT_TRUE(await_wakes(1));
  Words tasks = end("t", 19);
  go();
  ASSERT_TRUE(await_inbox(Words(20, "sent")));
  tasks.emplace_back("first0");
  EXPECT_THAT(woken(), UnorderedElementsAreArray(tasks));
  EXPECT_THAT(wakes(), SizeIs(2));
}

TEST_F(PickupCommand, ASenderThatWorksThenHangsEarnsOnlyOneLabelledReminder) {
  enable();
  end("t");
  const Result hung = once({"--timeout", "2s"}, kAwaitsGo);
  EXPECT_EQ(hung.status, 1) << hung;
  EXPECT_THAT(hung.column("verdict"), ElementsAre("WAKE_BUILT", "WAKE_UNCERTAIN"));
  EXPECT_THAT(inbox(), ElementsAre("uncertain"));
  EXPECT_EQ(once().out, "");
  EXPECT_EQ(once({"--remind", "0s"}).out, "");

  EXPECT_THAT(once({"--remind", "1ms"}).column("reminder"), ElementsAre("true", "true"));
  EXPECT_EQ(once({"--remind", "1ms"}).out, "");
  ASSERT_THAT(wakes(), SizeIs(2));
  EXPECT_TRUE(wakes()[1]["reminder"].boolean());
  EXPECT_THAT(wakes()[1]["prompt"].string(), StartsWith("REMINDER"));
}

TEST_F(PickupCommand, ARunningRunnerRemindsByItself) {
  enable();
  end("t");
  const Process runner = start({"--remind", "200ms"});
  ASSERT_TRUE(await_wakes(2));
  EXPECT_TRUE(wakes()[1]["reminder"].boolean());
}

TEST_F(PickupCommand, TellsAFailureFromAnUnknownOutcome) {
  enable();
  const struct {
    Words sender;
    const char* verdict;
    const char* reason;
  } cases[] = {
      {{"./absent"}, "WAKE_FAILED", "could not start"},
      {{"sh", "-c", "echo secret; echo secret >&2; exit 3"}, "WAKE_FAILED", "status 3; next try in 10m"},
      {{"sh", "-c", "kill $$"}, "WAKE_UNCERTAIN", "signal 15"},
  };
  for (std::string task = "t"; const auto& c : cases) {
    end(task += "t");
    Words arguments{"pickup", "--json", "--once", "--backoff", "1h", "--"};
    arguments.insert(arguments.end(), c.sender.begin(), c.sender.end());
    const Result result = box.run(arguments);
    EXPECT_EQ(result.status, 1) << result;
    ASSERT_THAT(result.column("verdict"), ElementsAre("WAKE_BUILT", c.verdict));
    EXPECT_THAT(result.rows()[1]["reason"].string(), HasSubstr(c.reason));
  }
  EXPECT_THAT(box.ok({"log"}).out, Not(HasSubstr("secret")));
}

TEST_F(PickupCommand, ASenderDownPastTheRetryLimitParksTheWakeUntilWake) {
  enable();
  end("t");
  const Process runner = start({"--retries", "2", "--backoff", "10ms"}, "cat >>wakes; test -e go");
  ASSERT_TRUE(await_inbox({"parked"}));
  ASSERT_THAT(wakes(), SizeIs(3));
  EXPECT_EQ(wakes()[2]["wake"].text, wakes()[0]["wake"].text);

  go();
  box.ok({"wake", "t0"});
  EXPECT_TRUE(await_inbox({"sent"}));
  EXPECT_THAT(wakes(), SizeIs(4));
}

TEST_F(PickupCommand, ARetryLeavesOutWhatWasAcknowledged) {
  enable();
  end("t", 2);
  EXPECT_EQ(once({"--backoff", "0s"}, kFails).status, 1);
  box.ok({"ack", "t0"});
  EXPECT_EQ(once().status, 0);
  EXPECT_THAT(woken(), ElementsAre("t0", "t1", "t1"));
}

TEST_F(PickupCommand, ARestartOrRebuildAfterSendingSendsNothingAgain) {
  enable();
  end("t", 3);
  once();
  box.ok({"rebuild"});
  EXPECT_NE(box.run({"cursors", "seek", "pickup", "1"}).status, 0);
  EXPECT_EQ(once().out, "");
  ASSERT_TRUE(box.kill_owner());
  EXPECT_EQ(once().out, "");
  box.ok({"stop"});
  end("t", 3);
  EXPECT_EQ(once().out, "");
  EXPECT_THAT(woken(), ElementsAre("t0", "t1", "t2"));
}

TEST_F(PickupCommand, ASecondRunnerWaitsForOneThatIsMidSend) {
  enable();
  end("t");
  Process first = start({"--once"}, kAwaitsGo);
  ASSERT_TRUE(await_wakes(1));
  Process second = start({"--once"});
  Process impatient = start({});
  ASSERT_TRUE(eventually([&] { return handles_signals(second) && handles_signals(impatient); }));
  impatient.signal(SIGTERM);
  EXPECT_EQ(impatient.wait().status, 0);
  EXPECT_THAT(inbox(), ElementsAre("built"));
  EXPECT_TRUE(second.running());

  go();
  EXPECT_EQ(first.wait().status, 0);
  EXPECT_EQ(second.wait().out, "");
  EXPECT_THAT(wakes(), SizeIs(1));
  EXPECT_THAT(inbox(), ElementsAre("sent"));
}

TEST_F(PickupCommand, ARunnerKilledMidSendLeavesTheWakeUncertainAndNoLock) {
  enable();
  end("t");
  Process killed = start({"--once"}, kAwaitsGo);
  ASSERT_TRUE(await_wakes(1));
  killed.signal(SIGKILL);
  killed.wait();

  const Result next = once();  // The first sender is still running.
  EXPECT_EQ(next.status, 0) << next;
  EXPECT_THAT(next.column("verdict"), ElementsAre("WAKE_UNCERTAIN"));
  EXPECT_THAT(inbox(), ElementsAre("uncertain"));
  EXPECT_THAT(wakes(), SizeIs(1));
}

TEST_F(PickupCommand, ASignalLetsTheSendFinishAndBeRecorded) {
  enable();
  for (const int signal : {SIGTERM, SIGINT}) {
    unlink((box / "go").c_str());
    const std::size_t before = wakes().size();
    end("t" + std::to_string(signal));
    Process runner = start({}, kAwaitsGo);
    ASSERT_TRUE(await_wakes(before + 1));
    runner.signal(signal);
    go();
    const Result result = runner.wait();
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_THAT(result.column("verdict"), ElementsAre("WAKE_BUILT", "WAKE_SENT"));
  }
}

TEST_F(PickupCommand, ARunnerOutlivesItsOwnerAndEndsWithStop) {
  enable();
  end("a");
  Process runner = start({}, kAwaitsGo);
  ASSERT_TRUE(await_wakes(1));
  ASSERT_TRUE(box.kill_owner());
  go();
  ASSERT_TRUE(await_inbox({"sent"}));
  ASSERT_TRUE(box.kill_owner());
  end("b");
  ASSERT_TRUE(await_inbox({"sent", "sent"}));
  EXPECT_THAT(woken(), ElementsAre("a0", "b0"));
  EXPECT_TRUE(eventually([&] { return FileLock::try_acquire(box.store() + "/pickup.lock").has_value(); }));

  EXPECT_TRUE(eventually([&] { return box.ok({"stop"}).status == 0 && !runner.running(); }));
  EXPECT_EQ(runner.wait().status, 0);
}

TEST_F(PickupCommand, OutputThatFailsDoesNotStrandAClaimedWake) {
  enable();
  end("t");
  EXPECT_EQ(box.shell("donelog pickup -- tee wakes >/dev/full").status, 5);
  EXPECT_THAT(inbox(), ElementsAre("sent"));
}

TEST_F(PickupCommand, APassIsBatchedAndCappedAndARunningRunnerGoesOn) {
  enable();
  const Words tasks = end("t", 12);
  once({"--batch", "3", "--max", "5"});
  ASSERT_THAT(wakes(), SizeIs(2));
  EXPECT_THAT(wakes()[0]["endings"].items(), SizeIs(3));
  EXPECT_THAT(wakes()[1]["endings"].items(), SizeIs(2));

  const Process runner = start({"--max", "2"});
  ASSERT_TRUE(await_inbox(Words(12, "sent")));
  EXPECT_EQ(woken(), tasks);
}

TEST_F(PickupCommand, TheHourlyCapHoldsAcrossRunnersAndRestarts) {
  enable();
  end("t", 3);
  const Words flags{"--batch", "1", "--wakes-per-hour", "2"};
  EXPECT_EQ(once(flags).column("verdict").back(), "NOOP_NOT_READY");
  ASSERT_TRUE(box.kill_owner());

  const Result capped = once(flags);
  EXPECT_EQ(capped.status, 0) << capped;
  EXPECT_EQ(capped.row()["task"].string(), "t2");
  EXPECT_THAT(capped.row()["reason"].string(), HasSubstr("2 wakes an hour, until 2"));
  once({"--wakes-per-hour", "0"});
  EXPECT_THAT(woken(), ElementsAre("t0", "t1", "t2"));
}

TEST_F(PickupCommand, SendingIsOffUntilTheEnableFileSaysSo) {
  end("t", 2);
  const Result off = box.run({"pickup", "--once", "--", "tee", "wakes"});
  EXPECT_EQ(off.status, 0) << off;
  EXPECT_EQ(off.out, "NOOP_DISABLED   t0\nNOOP_DISABLED   t1\n");
  EXPECT_THAT(off.err, HasSubstr("echo enabled > " + box.store() + "/pickup.enabled"));
  EXPECT_THAT(box.ok({"log", "--type", "task.wake_*"}).column("stream"), ElementsAre("t0", "t1"));
  EXPECT_THAT(box.run({"why", "t0"}).out, HasSubstr("Its wake was held back (sending_off)"));

  enable();  // Not the file that this runner reads.
  Process runner = start({"--enable-file", "switch"});
  end("u");
  ASSERT_TRUE(eventually([&] { return runner.out().find("u0") != std::string::npos; }));
  EXPECT_THAT(wakes(), IsEmpty());
  write_file(box / "switch", "\uFEFF enabled \r\n");
  ASSERT_TRUE(await_inbox(Words(3, "sent")));
  runner.signal(SIGTERM);
  EXPECT_EQ(std::ranges::count(runner.wait().column("verdict"), "NOOP_DISABLED"), 3);
}

TEST_F(PickupCommand, ADryRunRecordsRunsLocksAndCreatesNothing) {
  EXPECT_EQ(box.ok({"pickup", "--dry-run"}).out, "");
  EXPECT_NE(access(box.store().c_str(), F_OK), 0);

  end("t");
  const std::string before = box.ok({"log"}).out;
  const FileLock held = FileLock::acquire(box.store() + "/pickup.lock");
  const std::string expected = R"({"verdict":"WAKE_BUILT","task":"t0","dry_run":true})";
  EXPECT_EQ(box.ok({"pickup", "--dry-run"}).row().text, expected);
  enable();
  EXPECT_EQ(once({"--dry-run"}).row().text, expected);
  EXPECT_EQ(box.ok({"log"}).out, before);
  EXPECT_THAT(wakes(), IsEmpty());
}

TEST_F(PickupCommand, AnExecutorCannotWakeForItsOwnTask) {
  enable();
  end("t", 2);
  const Result result =
      once({}, R"(test -z "$DONELOG_TASK" && cat >>wakes)", {.env = {{"DONELOG_TASK", "t0"}}});
  EXPECT_THAT(result.column("verdict"), ElementsAre("WAKE_BUILT", "WAKE_SENT", "SELF_COLLECTOR_FORBIDDEN"));
  EXPECT_THAT(woken(), ElementsAre("t1"));
}

TEST_F(PickupCommand, TakesItsSenderAndFlagsFromTheSettings) {
  box.write_in_store("donelog.conf", "[pickup]\ncommand = tee -a wakes\nbatch = 1\nenable-file = on\n");
  box.write_in_store("on", "enabled");
  end("t", 2);
  box.ok({"pickup", "--once"});
  EXPECT_THAT(wakes(), SizeIs(2));
}

TEST_F(PickupCommand, RefusesBadUsageAndCreatesNoStore) {
  for (const Words& flags : {Words{"--batch", "0"}, Words{"--max", "-1"}, Words{"--timeout", "0s"},
                             Words{"--backoff", "soon"}, Words{"--wakes-per-hour", "4294967296"}}) {
    const Result result = once(flags);
    EXPECT_EQ(result.status, 2) << result;
    EXPECT_THAT(result.err, HasSubstr(flags[0]));
  }
  const Result no_sender = box.run({"pickup"});
  EXPECT_EQ(no_sender.status, 2);
  EXPECT_THAT(no_sender.err, HasSubstr("needs a sender"));
  EXPECT_NE(access(box.store().c_str(), F_OK), 0);
}

}  // namespace
}  // namespace donelog::testing
