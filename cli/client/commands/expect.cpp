#include <algorithm>

#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/attempts/attempts.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"

namespace donelog::cli {
namespace {

Exit run(Invocation& call) {
  std::ranges::for_each(call.arguments(), check_task_id);
  const Expect expect{.tasks = {call.arguments().begin(), call.arguments().end()},
                      .within = call.parsed("within", parse_positive_duration),
                      .team = name_from(call, kTeamFlag.name),
                      .group = name_from(call, kGroupFlag.name)};
  Output& out = call.out();
  for (const Expected& expected : ask(call.owner(IfMissing::kCreate), kExpectRoute, expect)) {
    out.line(out.json()
                 ? json::encode(expected)
                 : fmt::format("{} is {} (attempt {}).", printable(expected.task),
                               expected.running ? "running already" : "expected", number(expected.attempt)));
    if (expected.running && !expect.group.empty()) {
      out.warn(Error(
          Code::kConflict,
          fmt::format("{} has started, so it keeps the group that it started with", printable(expected.task)),
          "Call `expect` before the members start."));
    }
  }
  return Exit::kOk;
}

const Command kCommand{
    .name = "expect",
    .group = Group::kTasks,
    .summary = "Record that tasks should start",
    .description =
        "Each is `expected` until its next `start`, `run` or `finish`, which takes over its team and group. "
        "With --within, one "
        "that is still expected then alerts the collector once. `cancel` ends an expectation, and another "
        "`expect` replaces it.",
    .arguments = {{"TASK", "The tasks whose next attempts should start", Arity::kAtLeastOne}},
    .flags = {{.name = "within",
               .value = "DURATION",
               .help = "Alert the collector once, if one has not started in this time",
               .setting = true},
              kTeamFlag,
              kGroupFlag},
    .json = "`task`, `attempt`, and whether it was `running` already.",
    .examples = {{"The next phase of a chain", "donelog expect task-43.2 --within 10m"},
                 {"The members of a fan-out, before any of them starts",
                  "donelog expect shard-1 shard-2 shard-3 --group reindex"}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
