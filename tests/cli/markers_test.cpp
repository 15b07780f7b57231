#include <gmock/gmock.h>

#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::ElementsAre;

// The folder is `m`. The stand-in for a sender appends what it is given to the file `wakes`.
struct Markers : ::testing::Test {
  Markers() {
    box.write_in_store("pickup.enabled", "enabled\n");
    sh("mkdir m");
  }
  std::string sh(const std::string& script) const {
    const Result result = box.shell("set -e\n" + script);
    EXPECT_EQ(result.status, 0) << script << result;
    return result.out;
  }
  Process watch(Words flags = {}) const {
    flags.insert(flags.begin(), {"pickup", "--watch", "m"});
    flags.insert(flags.end(), {"--", "sh", "-c", "cat >>wakes"});
    return box.start(flags);
  }
  void once() const { EXPECT_EQ(watch({"--once"}).wait().status, 0); }
  // "TASK STATE REASON REPORT" for each ending that was sent.
  std::string woken() const {
    return box
        .shell(
            R"(jq -r '.endings[] | [.task, .state, .reason, .report] | map(values | select(. != "")) | join(" ")' wakes)")
        .out;
  }
  bool await_woken(const std::string& endings) const {
    return eventually([&] { return woken() == endings; });
  }

  Sandbox box;
};

TEST_F(Markers, OneThatIsNewerThanItsHandlingIsANewEnding) {
  const Process runner = watch();
  sh(R"(echo '{"run":1}' >m/u.done)");
  ASSERT_TRUE(await_woken("u done\n"));
  sh("mv m/u.done m/u.done.clear");
  ASSERT_TRUE(eventually([&] { return box.ok({"inbox"}).out.empty(); }));
  sh(R"(echo '{"run":2}' >m/u.done)");
  ASSERT_TRUE(await_woken("u done\nu done\n"));
  sh(R"(donelog ack u; echo '{"run":2}' >m/u.done)");
  EXPECT_TRUE(await_woken("u done\nu done\nu done\n"));
}

TEST_F(Markers, TheTimeOfHandlingIsThatOfTheRenameAndNotOfItsReading) {
  once();
  sh("touch -d '3 seconds ago' m/again.done m/slow.done");
  once();
  sh(R"(echo '{"task_id":"slow","terminal_state":"SUCCESS"}' >m/slow.result.json; touch -d '2 seconds ago' m/slow.result.json
        mv m/slow.done{,.clear}; mv m/again.done{,.clear}; touch m/again.done)");
  once();
  EXPECT_THAT(box.ok({"inbox"}).column("task"), ElementsAre("again"));
}

TEST_F(Markers, FilesWithNoReasonWaitForTheirFinish) {
  const Process runner = watch();
  sh(R"(echo '{"reason":"ready"}' >m/first.done)");
  ASSERT_TRUE(await_woken("first done ready\n"));
  // The pause is the script's own. A machine that stalls it past the grace proves nothing.
  const auto start = std::chrono::steady_clock::now();
  sh(R"(echo '{"task_id":"r","terminal_state":"ESCALATED"}' >m/r.result.json; echo 'see the report' >m/r.done.escalated
        sleep 0.15; donelog finish r escalated --reason x --report r.md)");
  if (std::chrono::steady_clock::now() - start >= 1s) GTEST_SKIP() << "the machine is too slow";
  EXPECT_TRUE(await_woken("first done ready\nr escalated x r.md\n")) << woken();
  sh("touch m/bare.done");
  EXPECT_TRUE(await_woken("first done ready\nr escalated x r.md\nbare done\n")) << woken();
}

TEST_F(Markers, ASinglePassWaitsForTheFinishToo) {
  box.ok({"emit", "t", "s"});
  const auto start = std::chrono::steady_clock::now();
  sh("touch m/r.done.failed");
  Process pass = watch({"--once"});
  sh("sleep 0.15; donelog finish r failed --reason x");
  if (std::chrono::steady_clock::now() - start >= 1s) GTEST_SKIP() << "the machine is too slow";
  EXPECT_EQ(pass.wait().status, 0);
  EXPECT_EQ(woken(), "r failed x\n");
}

TEST_F(Markers, TheMirrorWritesEndingsThatAskedForNoWake) {
  sh(R"(donelog finish t.1 done --no-wake --reason 'phase 1' --report p.md
        donelog finish later done; donelog finish later done --no-wake
        donelog finish again done --no-wake; donelog start again
        donelog finish held failed --no-wake
        donelog finish undone done --no-wake; donelog finish undone failed; donelog ack undone
        donelog mirror m --once)");
  EXPECT_EQ(
      sh("cd m; jq -c '[input_filename, .pickup_required]' *.done *.failed"),
      "[\"again.done\",false]\n[\"later.done\",false]\n[\"t.1.done\",false]\n[\"held.done.failed\",false]\n");
  EXPECT_EQ(sh("jq -r '.reason, .report_path' m/t.1.result.json"), "phase 1\np.md\n");

  const Process mirror = box.start({"mirror", "m"});
  box.ok({"finish", "t.2", "done", "--no-wake"});
  EXPECT_TRUE(eventually([&] { return !contents_of(box / "m/t.2.done").empty(); }));
  once();
  EXPECT_EQ(woken(), "");
  EXPECT_THAT(box.ok({"inbox"}).column("task"), ElementsAre("held"));
}

}  // namespace
}  // namespace donelog::testing
