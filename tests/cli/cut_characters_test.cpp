#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;

TEST(CutCharacters, AreTakenByEveryReaderAndHarmNoWriter) {
  for (const char* cut : {"\\ud83d", "\\uDE80", "\xF0\x9F\x9A", "\xF0"}) {
    SCOPED_TRACE(cut);
    const Sandbox box;
    const Result result = box.shell(R"sh(set -e
      text="{\"reason\":\"launch $CUT\",\"schedule_id\":\"s\",\"state\":\"failed\"}"
      event() { echo "{\"specversion\":\"1.0\",\"id\":\"$1\",\"source\":\"s\",\"type\":\"t\",\"data\":$text}"; }
      post() { curl -fsS --unix-socket "$DONELOG_STORE/donelog.sock" "http://localhost$1" "${@:2}"; }
      echo "$text" >file
      mkdir markers; cp file markers/marked.done
      {
        donelog finish t failed --data "$text" --context file
        donelog emit t s --data @file
        donelog import file --type row
        event 1 | donelog import -
        post /v1/events -d "$(event 2)"
        post /v1/events -d "[$(event 3)]"
        post /v1/events -H ce-specversion:1.0 -H ce-id:4 -H ce-source:s -H ce-type:t -d "$text"
        post /v1/tasks/posted/finish -d "$text"
        echo enabled >store/pickup.enabled
        donelog pickup --once --watch markers --settle 0s -- sh -c 'cat >>prompts'
        donelog log --json >export
        donelog verify
        donelog restore export --store copy
      } >/dev/null
      jq -r '.event | select(.type == "t" or .type == "row") | .data.reason' export | uniq -c | tr -s ' '
      donelog status posted --json | jq -r .reason
      cat prompts)sh",
                                    {.env = {{"CUT", cut}}});
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_THAT(result.out, ::testing::StartsWith(" 6 launch \uFFFD\nlaunch \uFFFD\n"));
    EXPECT_THAT(result.out, HasSubstr("marked"));
    EXPECT_THAT(result.err, ::testing::Not(HasSubstr("warning")));
  }
}

TEST(CutCharacters, NeverMakeTwoIdsOneOrHideASealedKey) {
  const Sandbox box;
  box.write_in_store("donelog.conf", "[key]\nfile = " + box / "keys" + "\nname = K\n");
  write_file(box / "keys", "K=s3cret-key\n");
  EXPECT_THAT(
      box.run({"import", "-", "--type", "t", "--id-from", "id"}, {.input = R"({"id":"a\ud83d"})"}).err,
      HasSubstr("cut inside a character"));
  EXPECT_THAT(box.run({"emit", "t", "s", "--data", R"("\"\\ud83d\\u00733cret-key\"")"}).err,
              HasSubstr("sealed key"));
}

}  // namespace
}  // namespace donelog::testing
