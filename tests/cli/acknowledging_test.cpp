#include <gtest/gtest.h>

#include "tests/cli/lifecycle.h"

namespace donelog::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

struct Acknowledging : LifecycleTest {
  // task@2 of team a, and task@5 of team b.
  void SetUp() override {
    sh("donelog finish t failed --team a --reason first --data 7; donelog start t --team b; donelog finish t "
       "done");
  }
  Words open(const Words& flags = {}) const {
    Words arguments{"inbox"};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    Words endings;
    for (const Json& task : box.ok(arguments).rows()) {
      for (const Json& ending : task["open"].items())
        endings.push_back(task["task"].string() + '@' + ending["position"].text);
    }
    return endings;
  }
};

TEST_F(Acknowledging, AnOpenEndingKeepsItsTeamAndARetryItsTasks) {
  EXPECT_THAT(open({"--team", "A"}), ElementsAre("t@2"));
  EXPECT_THAT(open({"--team", "b", "--team", "a"}), ElementsAre("t@2", "t@5"));
  EXPECT_THAT(open({"--team", "c"}), IsEmpty());
  EXPECT_THAT(open({"--team", "b", "--as-of", "4"}), IsEmpty());
  EXPECT_THAT(sh("donelog hook --team b"),
              AllOf(HasSubstr("1 task needs"), HasSubstr("donelog ack t@5 --only"), Not(HasSubstr("t@2"))));
  EXPECT_EQ(sh("donelog hook --team c"), "");
  EXPECT_EQ(box.run({"audit", "--team", "a", "--json"}).row()["endings"]["total"].number(), 1U);
  EXPECT_EQ(box.run({"wait", "--team", "b"}).status, 0);
  sh("donelog start t");
  EXPECT_THAT(box.ok({"status", "--team", "b", "--state", "running"}).column("task"), ElementsAre("t"));
  EXPECT_EQ(box.run({"wait", "--team", "b", "--timeout", "10ms"}).status, 1);
  EXPECT_EQ(box.run({"ack", "--all", "--team", ""}).status, 2)
      << "an unset variable must not select every team";
}

TEST_F(Acknowledging, OnlyClosesJustTheNamedEnding) {
  EXPECT_EQ(box.run({"ack", "t@4", "--only"}).status, 1);
  sh("USER=kim donelog ack t@5 --only --note 'merged'; donelog ack t@5 --only");
  EXPECT_THAT(open(), ElementsAre("t@2"));
  EXPECT_THAT(sh("donelog why t"), HasSubstr(R"(Acknowledged, by "kim", note "merged". That closed @5 ()"));
}

TEST_F(Acknowledging, AllSelectsEndingsByTeamAndState) {
  sh("donelog finish u done --team a; donelog finish v failed --team b");
  EXPECT_EQ(sh("donelog ack --all --team a --state done"), "Acknowledged 1 done.\n");
  sh("donelog ack --all --state done");
  EXPECT_THAT(open(), ElementsAre("t@2", "v@9"));
  sh("DONELOG_TASK=v donelog ack --all");
  EXPECT_THAT(open(), ElementsAre("v@9"));
}

TEST_F(Acknowledging, AllLeavesAnEndingThatCameAfterItLooked) {
  // More than a page. The late ending sorts after them all, and comes while the first page's answers fill the
  // pipe.
  sh(R"(mkdir files; (cd files; touch $(printf 'a-task-with-a-long-name-to-fill-the-pipe-a-task-with-a-long-name-to-fill-the-pipe-%s.done.failed ' $(seq 2500)))
        donelog adopt files
        donelog ack --all --json | { read -r; donelog finish late done; cat; })");
  EXPECT_THAT(box.ok({"inbox"}).column("task"), ElementsAre("late"));
}

TEST_F(Acknowledging, ReopeningOwesTheSameEndingAgainAndLeavesTheState) {
  box.write_in_store("pickup.enabled", "enabled\n");
  sh("donelog ack t@5");
  const Json again = box.ok({"reopen", "t@2"}).row();
  EXPECT_EQ(box.ok({"reopen", "t@2"}).row()["position"].text, again["position"].text);
  EXPECT_EQ(box.run({"reopen", "t@3"}).status, 1);
  EXPECT_EQ(state(), "done");
  const Json ending =
      json_lines(sh("donelog pickup --once -- tee wake >/dev/null; cat wake")).at(0)["endings"].items().at(0);
  EXPECT_EQ(ending["position"].text, again["position"].text);
  EXPECT_EQ(fmt::format("{} {} {} {}", ending["state"].string(), ending["reason"].string(),
                        ending["team"].string(), ending["data"].text),
            "failed first a 7");
  sh("donelog redact 2 --reason test; donelog verify");
  EXPECT_EQ(status()["open"].items().at(0)["reason"].string(), "[redacted]");
}

TEST_F(Acknowledging, AnApplicationsEventsUnderOurNewerNamesStayItsOwn) {
  const std::string before = sh("donelog inbox --json; donelog stats --json");
  sh("for type in expected cancelled reopened wake_held_back escalation_built escalation_sent; do donelog "
     "emit task.$type t --data '{\"attempt\":9}'; done");
  sh("donelog rebuild; donelog audit --compare --team a");
  EXPECT_EQ(sh("donelog inbox --json; donelog stats --json"), before);
}

}  // namespace
}  // namespace donelog::testing
