#include <gmock/gmock.h>

#include "engine/base/text.h"
#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// A stand-in for the old system, with its three layers. Each announcement is a line of the file `told`.
constexpr std::string_view kOldSystem = R"sh(
  mkdir -p bin fleet/events fleet/.claude
  echo 'echo "notice $1" >>~/told' >bin/notify-completion
  echo '[ "$*" = "--user disable --now done-watcher.timer" ] && rm ~/timer' >bin/systemctl
  cat >bin/tick <<'END'
[ -e ~/timer ] || grep -qx enabled ~/fleet/events/p0b_driver_enabled || exit 0
for marker in ~/fleet/events/*.done; do echo "watcher $(basename "$marker" .done)" >>~/told; mv "$marker"{,.clear}; done
END
  printf '%s\n' 'touch ~/fleet/events/"$1".done' 'notify-completion "$1"' >fleet/finish-task.sh
  chmod +x bin/*; touch timer fleet/events/long-ago.done; echo enabled >fleet/events/p0b_driver_enabled
  echo '{"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":"ls ~/fleet/events/*.done"}]}]}}' \
    >fleet/.claude/settings.json)sh";

// What step 2 says in words.
constexpr std::string_view kRunBeside = R"sh(
  printf '[pickup]\nwatch = %s\n' ~/fleet/events >store/donelog.conf
  printf '%s\n' "source $SOURCE/tools/finish-task.sh" 'donelog_finish "$1" done' >>fleet/finish-task.sh
  jq -s '.[0].hooks.UserPromptSubmit += .[1].hooks.UserPromptSubmit | .[0]' fleet/.claude/settings.json \
    "$SOURCE/tools/hook-settings.json" >merged; mv merged fleet/.claude/settings.json)sh";

constexpr std::string_view kPass =
    R"sh(; donelog pickup --once -- sh -c 'jq -r "\"wake \" + .endings[].task" >>told' >&2)sh";
constexpr std::string_view kPrompt =
    "jq -r '.hooks.UserPromptSubmit[].hooks[].command' fleet/.claude/settings.json | bash";

std::string commands_of_step(const Sandbox& box, int step) {
  const std::string guide = contents_of(source_path("docs/guides/migration.md"));
  constexpr std::string_view kFence = "```sh\n";
  const std::size_t start = guide.find(kFence, guide.find("\n## " + std::to_string(step))) + kFence.size();
  return box
      .shell(R"(sed "s,/srv/fleet,$HOME/fleet,g")",
             {.input = guide.substr(start, guide.find("```", start) - start)})
      .out;
}

TEST(Migration, TheGuideLeavesOneAnnouncementOfEachTask) {
  const Sandbox box;
  const auto sh = [&](std::string_view script) {
    const Result result =
        box.shell("set -e; PATH=~/bin:$PATH\n" + std::string(script), {.env = {{"SOURCE", source_path("")}}});
    EXPECT_EQ(result.status, 0) << script << result;
    return result.out;
  };
  sh(kOldSystem);
  sh(commands_of_step(box, 1));
  sh(kRunBeside);
  sh("rm fleet/events/long-ago.done; bash fleet/finish-task.sh beside; tick");
  EXPECT_EQ(contents_of(box / "told"), "notice beside\nwatcher beside\n");

  sh(commands_of_step(box, 3));
  sh("rm told; bash fleet/finish-task.sh meanwhile; tick");
  EXPECT_THAT(sh(commands_of_step(box, 4)), ::testing::ContainsRegex("WAKE_BUILT +meanwhile"));
  sh(commands_of_step(box, 5));
  sh("bash fleet/finish-task.sh after; tick" + std::string(kPass));
  EXPECT_EQ(sh("sort told"), "wake after\nwake meanwhile\n");

  EXPECT_THAT(sh(kPrompt), HasSubstr("after@"));
  box.ok({"ack", "meanwhile", "after"});
  EXPECT_THAT(sh(kPrompt), Not(HasSubstr("after")));
}

}  // namespace
}  // namespace donelog::testing
