// Wakes through the real programs, after outages, with thousands of endings and under a wrong clock.

#include "tests/cli/lifecycle.h"

namespace donelog::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;

// The sender is a stand-in, which appends to the file `wakes` unless the file `down` exists.
struct WakeFaults : LifecycleTest {
  WakeFaults() {
    box.write_in_store("pickup.enabled", "enabled\n");
    box.write_in_store("donelog.conf", "[pickup]\ncommand = sh -c '! test -e down && cat >>wakes'\n");
  }
  std::string sh(const std::string& script) const {
    const Result result = box.shell("set -e\n" + script);
    EXPECT_EQ(result.status, 0) << script << result;
    return result.out;
  }
  std::vector<Json> wakes() const { return json_lines(contents_of(box / "wakes")); }

  // An owner whose clock libfaketime moves by what the file `offset` says, such as +365d.
  Process owner_with_clock(const std::string& offset) const {
    write_file(box / "offset", offset);
    Process owner = box.spawn({"/usr/bin/faketime", "-m", "-f", "+0", "env", "-u", "FAKETIME",
                               binary("donelogd"), "--store", box.store()},
                              {.env = {{"FAKETIME_TIMESTAMP_FILE", box / "offset"},
                                       {"FAKETIME_NO_CACHE", "1"},
                                       {"FAKETIME_DONT_FAKE_MONOTONIC", "1"},
                                       {"NO_FAKE_STAT", "1"}}});
    EXPECT_TRUE(eventually([&] { return box.owner().has_value(); })) << owner.err();
    return owner;
  }
};

TEST_F(WakeFaults, AnyNumberOfOpenEndingsIsSentAndAcknowledged) {
  box.ok({"emit", "note", "s"});
  std::string requests;
  for (int i = 0; i < 1950; ++i) {
    requests += fmt::format(
        "next\nunix-socket store/donelog.sock\nurl http://d/v1/tasks/cron/finish\n"
        "data {{\"id\":\"{:0500}\",\"state\":\"failed\",\"reason\":\"run-{}\"}}\n",
        i, i);
  }
  ASSERT_EQ(box.shell("tail -n +2 | curl -sf -K - >/dev/null", {.input = requests}).status, 0);
  sh("donelog finish other done; donelog pickup --once");
  ASSERT_THAT(wakes(), SizeIs(1));
  EXPECT_THAT(wakes()[0]["endings"].items(), SizeIs(1951));
  box.ok({"ack", "--wake", wakes()[0]["wake"].string()});
  EXPECT_EQ(box.ok({"inbox"}).out, "");
  box.ok({"verify"});
}

TEST_F(WakeFaults, TheBacklogOfAnOutageGoesOutInFullWakes) {
  sh("touch down");
  for (int i = 1; i <= 300; ++i) {
    box.ok({"finish", fmt::format("t{}", i), i == 300 ? "failed" : "done"});
    box.run({"pickup", "--once", "--backoff", "10m"});
  }
  sh("rm down; donelog finish urgent failed; donelog pickup --once; donelog pickup --once");
  ASSERT_THAT(wakes(), SizeIs(1 + 300 / 20));
  EXPECT_EQ(sh("jq -r '.endings[0].task' wakes | head -2"), "urgent\nt300\n");
  EXPECT_EQ(sh("jq -s '[.[].replaces[]] | unique | length' wakes"), "300\n");
  EXPECT_EQ(box.ok({"inbox"}).column("pickup"), Words(301, "sent"));
}

TEST_F(WakeFaults, ASenderThatIsDownCostsAFewRecordsAnHour) {
  const Process owner = owner_with_clock("+0");
  sh("touch down; for i in $(seq 100); do donelog finish t$i done; donelog pickup --once --retries 0 || "
     "true; done");
  const std::size_t before = box.records().size();
  sh("for m in $(seq 60); do echo +${m}m >next; mv next offset; donelog pickup --once --retries 0 || true; "
     "done");
  EXPECT_THAT(box.records().size() - before, ::testing::AllOf(::testing::Gt(0), ::testing::Le(12)));
}

TEST_F(WakeFaults, TimersThatWereSetAYearAheadRecover) {
  const Process owner = owner_with_clock("+365d");
  sh(R"(donelog finish first done; donelog pickup --once --wakes-per-hour 1
        donelog start slow --deadline 2s; donelog stop
        donelog finish second failed; donelog pickup --once --wakes-per-hour 1)");
  EXPECT_TRUE(eventually([&] { return count("task.overdue") == 1; }));
  sh("donelog pickup --once --wakes-per-hour 0");
  EXPECT_EQ(sh("jq -r '\"\\(.reminder) \\(.endings[].task)\"' wakes | sort"),
            "false first\nfalse second\nfalse slow\ntrue first\n");
  EXPECT_LT(status("first")["time"].string(), format_time(SystemClock().now()));
}

TEST_F(WakeFaults, APromptForCokacdirFitsTelegram) {
  write_file(box / "keys", "KEY=hush-0123456789\n");
  box.write_in_store("donelog.conf", fmt::format("[key]\nfile = {}\nname = KEY\n", box / "keys"));
  for (int i = 0; i < 16; ++i)
    box.ok({"finish", fmt::format("task-{}", i), "failed", "--reason", std::string(200, 'x')});
  box.ok({"pickup", "--once", "--cokacdir", "7", "--cokacdir-program",
          source_path("tests/support/cokacdir-stand-in")});
  const std::string prompt = json_lines(contents_of(box / "schedules")).at(0)["prompt"].string();
  EXPECT_LE(prompt.size(), 3800);
  for (int i = 0; i < 16; ++i) EXPECT_THAT(prompt, HasSubstr(fmt::format("- task-{}@", i)));
}

TEST_F(WakeFaults, AChainOfTheSendersOwnRunsStopsAndSaysSo) {
  for (const std::string launcher : {"", "setsid -w ", "timeout 60 "}) {
    SCOPED_TRACE(launcher);
    box.ok({"finish", "t", "failed"});
    sh(fmt::format(R"(for i in $(seq 6); do donelog pickup --once -- sh -c \
                        'echo >>sent; {}donelog run "collect-$$" --finish-on-exit -- true 2>>said'; done)",
                   launcher));
    EXPECT_EQ(sh("wc -l <sent; rm sent"), "3\n");
    EXPECT_THAT(sh("cat said; rm said"), HasSubstr("donelog run --no-wake"));
    EXPECT_THAT(box.ok({"inbox"}).column("pickup"), ElementsAre("sent", "sent", "sent", "held"));
    sh("donelog inbox --json | jq -r .task | xargs donelog ack");
  }
}

TEST_F(WakeFaults, TasksThatACollectorDispatchesWakeAsUsual) {
  const std::string dispatch = R"(donelog run "job-$$" --finish-on-exit -- true)";
  // The second stands for an agent, whose commands have a session and a stdin of their own.
  for (const std::string collector :
       {R"(donelog run "collect-$$" --no-wake --finish-on-exit -- )", "setsid -w </dev/null "}) {
    SCOPED_TRACE(collector);
    box.ok({"finish", "t", "failed", "--reason", collector});
    write_file(box / "sender", fmt::format("echo >>sent; {}{}", collector, dispatch));
    sh("for i in $(seq 6); do donelog pickup --once -- sh sender; done");
    EXPECT_EQ(sh("wc -l <sent; rm sent"), "6\n");
    EXPECT_THAT(box.ok({"inbox"}).out, ::testing::Not(HasSubstr(R"("task":"collect-)")));
  }
}

}  // namespace
}  // namespace donelog::testing
