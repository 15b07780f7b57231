#include <gmock/gmock.h>

#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

struct Times : ::testing::Test {
  std::string sh(const std::string& script, const Launch& launch = {}) const {
    const Result result = box.shell("set -e\n" + script, launch);
    EXPECT_EQ(result.status, 0) << script << result;
    return result.out;
  }
  // Runs a script against an owner whose clock libfaketime sets, and then stops that owner.
  void with_clock(const std::string& setting, const std::string& script) const {
    box.write_in_store("pickup.enabled", "enabled\n");
    const Process owner =
        box.spawn({"/usr/bin/faketime", "-m", "-f", setting, binary("donelogd"), "--store", box.store()},
                  {.env = {{"FAKETIME_DONT_FAKE_MONOTONIC", "1"}, {"NO_FAKE_STAT", "1"}}});
    ASSERT_TRUE(eventually([&] { return box.owner().has_value() || !owner.running(); }));
    ASSERT_TRUE(owner.running()) << owner.err();
    sh(script + "; donelog stop");
  }
  std::string now() const { return format_time(SystemClock().now()); }
  std::string finding() const { return box.shell("donelog doctor --json | grep '\"check\":\"clock\"'").out; }

  Sandbox box;
};

TEST_F(Times, AnswersAreRightAfterTheClockWasAYearAhead) {
  with_clock("+365d", "donelog finish early done");
  EXPECT_THAT(box.ok({"inbox", "--as-of", "now"}).column("task"), ElementsAre("early"));
  box.ok({"finish", "a", "failed"});
  const std::string between = now();
  box.ok({"emit", "note", "s"});
  box.ok({"finish", "b", "failed"});

  EXPECT_THAT(box.ok({"inbox", "--as-of", "now"}).column("task"),
              ::testing::UnorderedElementsAre("a", "b", "early"));
  EXPECT_THAT(box.ok({"status", "--as-of", between}).column("task"), ElementsAre("a", "early"));
  EXPECT_THAT(box.ok({"inbox", "--as-of", "1h"}).rows(), IsEmpty());
  EXPECT_THAT(box.ok({"log", "--since", between}).column("stream"), ElementsAre("s", "b", "b"));
  EXPECT_THAT(box.ok({"log", "--until", between, "--follow"}).column("stream"),
              ElementsAre("early", "early", "a", "a"));
  EXPECT_EQ(box.run({"audit", "--until", "now"}).status, 1);
  EXPECT_EQ(box.run({"audit", "--json", "--since", between}).row()["endings"]["total"].number(), 1U);
  EXPECT_EQ(
      sh("curl -s --unix-socket store/donelog.sock 'http://d/v1/tasks?as_of=" + between + "' | jq .head"),
      "4\n");

  const std::string ahead = box.records().back()["recorded"].string().substr(0, 10);
  EXPECT_NE(ahead, now().substr(0, 10));
  EXPECT_THAT(sh("donelog log; donelog log --follow --until now; donelog audit || true"),
              Not(HasSubstr(ahead)));
  EXPECT_THAT(finding(), HasSubstr(R"("ok":false,"message":"The clock was once ahead)"));
  box.ok({"verify"});
}

TEST_F(Times, AStoreThatIsRestoredFromAnExportKnowsThemByItsOwnEvents) {
  with_clock("+365d", "donelog finish early done");
  box.ok({"finish", "a", "failed"});
  const std::string between = now();
  box.ok({"finish", "b", "failed"});
  sh("donelog log --json >export.jsonl; donelog restore export.jsonl --store copy");
  EXPECT_THAT(box.ok({"status", "--as-of", between, "--store", "copy"}).column("task"),
              ElementsAre("a", "early"));
}

TEST_F(Times, DoctorIsContentWithARightClock) {
  box.ok({"finish", "a", "done"});
  EXPECT_THAT(finding(), HasSubstr(R"("ok":true)"));
}

TEST_F(Times, ATimeThatWasPrintedTakesInItsEvent) {
  sh("mkdir m; touch -d '2 hours ago' m/a.done.failed; donelog adopt m");
  const std::string cut = " | grep -oP '\\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d' | tail -1";
  box.ok({"finish", "b", "failed"});
  const std::pair<std::string, const char*> cases[] = {
      {"donelog log --stream b" + cut, "b"},
      {"donelog why b" + cut, "b"},
      {"{ donelog audit || true; } | grep 'a@'" + cut, "a"},
      {"donelog status b --json | jq -r .time", "b"},
  };
  for (const auto& [print, task] : cases) {
    SCOPED_TRACE(print);
    sh("t=$(" + print + "); task=" + task + R"sh(
      donelog status $task --as-of "$t" | grep failed
      donelog log --until "$t" --stream $task | grep task.failed
      donelog audit --until "$t" --json >report || true; grep "\"task\":\"$task\"" report)sh");
  }
  sh("t=$(donelog why b" + cut + R"sh(); donelog log --since "$t" --until "$t" | grep task.failed)sh");
}

TEST_F(Times, ALocalTimeThatOccursTwiceIsPrintedWithItsOffset) {
  // In this zone, 05:30 and 06:30 UTC of that day are both 01:30.
  with_clock("@2025-11-02 05:30:00", "donelog emit first s");
  with_clock("@2025-11-02 06:30:00", "donelog emit second s");
  EXPECT_EQ(sh(R"sh(donelog log | grep -oP '2025-11-02 01:3\S+' | while read -r t; do
                 donelog log --since "$t" --until "$t" --json | jq -r .event.type; done)sh",
               {.env = {{"TZ", "EST5EDT,M3.2.0,M11.1.0"}}}),
            "first\nsecond\n");
}

}  // namespace
}  // namespace donelog::testing
