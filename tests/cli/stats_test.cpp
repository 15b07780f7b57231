#include <gtest/gtest.h>

#include "tests/cli/lifecycle.h"

namespace donelog::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using Statistics = LifecycleTest;

TEST_F(Statistics, CountsAttemptsEndingsRetriesAndWakes) {
  box.write_in_store("pickup.enabled", "enabled\n");
  sh(R"(donelog start a --team dev1; donelog finish a failed; donelog start a; donelog finish a done
        donelog finish b done --team dev1; donelog start c --team dev2; donelog cancel c; donelog expect d --team dev3
        donelog pickup --once -- true)");
  EXPECT_EQ(sh("donelog stats --json | jq -c '[.key, .attempts, .retries, .done, .failed, .cancelled, "
               ".failure_rate, .duration.endings, .wakes]'"),
            "[\"dev1\",3,1,2,1,0,0.3333333333333333,2,1]\n[\"dev2\",1,0,0,0,1,null,1,1]\n");
  EXPECT_THAT(box.ok({"stats", "--by", "task", "--team", "dev1"}).column("key"), ElementsAre("a", "b"));
  EXPECT_THAT(box.ok({"stats", "--until", "1h"}).rows(), IsEmpty());
  EXPECT_EQ(box.run({"stats", "--by", "week"}).status, 2);
}

TEST_F(Statistics, TimesEachEndingsWaitForItsWakeAndItsAcknowledgement) {
  box.write_in_store("pickup.enabled", "enabled\n");
  sh(R"(donelog finish a failed; donelog finish a blocked; donelog finish b done; donelog pickup --once -- true
        donelog finish c done; donelog ack a@4; mkdir files; touch files/old.done; donelog adopt files
        donelog ack old)");
  EXPECT_EQ(
      sh("donelog stats --json | jq -c '[.to_wake.endings, .to_ack.endings, .to_ack.max > .to_wake.max]'"),
      "[3,2,true]\n");
}

TEST_F(Statistics, AdoptedHistoryCountsOnItsOwnDatesWithItsFilesTeams) {
  sh(R"(mkdir files; cd files
        echo '{"task_id":"a","Team":"dev1"}' >a.result.json; touch a.done; echo '{"team_id":7}' >b.done.failed
        touch -d '2026-03-01 20:00 UTC' a.*; touch -d '2026-03-05 10:00 UTC' b.*
        donelog adopt .; donelog finish today done)");
  EXPECT_THAT(box.ok({"stats", "--until", "2026-04-01"}).column("key"), ElementsAre("7", "dev1"));
  EXPECT_THAT(
      box.ok({"stats", "--by", "day", "--until", "2026-04-01"}, {.env = {{"TZ", "KST-9"}}}).column("key"),
      ElementsAre("2026-03-02", "2026-03-05"));
  EXPECT_THAT(box.ok({"stats", "--by", "task", "--since", "2026-03-03"}).column("key"),
              ElementsAre("b", "today"));
}

TEST_F(Statistics, TheComparisonSortsEndingsByWhoSawThem) {
  sh(R"(mkdir files; watch() { donelog pickup --once --watch files --settle 0s; }
        donelog finish finish-first done; touch files/finish-first.done files/file-first.done.failed files/file.done
        echo '{"task_id":"file"}' >files/file.result.json
        touch -d '2 hours ago' files/forgotten.done; watch
        donelog finish file-first failed; donelog finish finish done; donelog run dead -- true
        mv files/file.done files/file.done.clear; watch)");
  EXPECT_EQ(sh("donelog audit --compare --json | jq -r '.endings[] | .task + \" \" + .kind' | sort"),
            "dead missed\nfile only_file\nfile-first both\nfinish only_finish\nfinish-first both\nforgotten "
            "missed\n");
  EXPECT_THAT(sh("donelog audit --compare"), HasSubstr("Missed by the old system  2\n"));
}

}  // namespace
}  // namespace donelog::testing
