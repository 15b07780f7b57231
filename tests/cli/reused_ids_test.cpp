// Attempts of one task that overlap, and variables that outlive their run.

#include <csignal>

#include "tests/cli/lifecycle.h"

namespace donelog::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct ReusedIds : LifecycleTest {
  // What a line prints in a new pane of the tmux server.
  std::string in_pane(const std::string& line) const {
    box.shell("tmux -S s new-window -d " +
              shell_word("{ " + line + "; } >draft 2>&1; echo end >>draft; mv draft said"));
    EXPECT_TRUE(eventually([&] { return !contents_of(box / "said").empty(); }));
    return box.shell("head -n -1 said; rm said").out;
  }
};

TEST_F(ReusedIds, AnOverlapIsWarnedOfAndTheFirstAttemptStaysListed) {
  Process first = box.start({"run", "t", "--", "sleep", "1000"});
  ASSERT_TRUE(becomes("running"));
  const Result second = box.run({"run", "t", "--finish-on-exit", "--", "true"});
  EXPECT_EQ(second.status, 0);
  EXPECT_THAT(second.err, HasSubstr("attempt 1 of t is still running"));
  EXPECT_THAT(box.run({"status", "--state", "running"}).out, ::testing::ContainsRegex("t +running +1 "));
  EXPECT_THAT(box.run({"start", "t"}).err, HasSubstr("attempt 1 of t is still running"));
  box.ok({"finish", "t", "done"});

  first.signal(SIGTERM);
  first.wait();
  EXPECT_EQ(box.ok({"status", "--state", "running"}).out, "");
  EXPECT_EQ(count("task.died"), 1);
}

TEST_F(ReusedIds, AFinishWhoseRunIsGoneIsNoRepeatWhileANewerAttemptRuns) {
  box.shell(
      "donelog run t -- sh -c 'tmux -S s -f /dev/null new -d sleep 1000; donelog finish t failed --reason "
      "again; exit 1'");
  box.ok({"start", "t"});
  EXPECT_THAT(in_pane("donelog finish t failed --reason again"),
              AllOf(HasSubstr("t ended as failed (attempt 1"), HasSubstr("Attempt 2 of t is still running")));
  EXPECT_EQ(status()["open_count"].number(), 2);
  EXPECT_EQ(state(), "running");
  EXPECT_THAT(in_pane("donelog hook"), HasSubstr("donelog ack"));
  EXPECT_THAT(in_pane("donelog ack t@5"), HasSubstr("is acknowledged"));
}

TEST_F(ReusedIds, VariablesThatADispatcherSetsKeepTheirMeaning) {
  const Launch by_hand{.env = {{"DONELOG_TASK", "t"}, {"DONELOG_ATTEMPT", "1"}}};
  box.ok({"start", "t"});
  box.ok({"finish", "t", "failed"}, by_hand);
  box.ok({"start", "t"});
  EXPECT_THAT(box.ok({"finish", "t", "failed"}, by_hand).column("duplicate"), ElementsAre("true"));
  EXPECT_EQ(box.run({"hook"}, by_hand).out, "");
}

TEST_F(ReusedIds, AQuietAttemptWakesNobodyHoweverItEnds) {
  box.run({"run", "dies", "--no-wake", "--", "false"});
  box.run({"run", "succeeds", "--no-wake", "--", "donelog", "finish", "succeeds", "done"});
  box.ok({"start", "fails", "--no-wake"});
  box.ok({"finish", "fails", "failed"});
  EXPECT_THAT(box.ok({"status"}).column("pickup"), ElementsAre("held", "held", "none"));
}

}  // namespace
}  // namespace donelog::testing
