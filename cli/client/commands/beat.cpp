#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/attempts/attempts.h"
#include "cli/client/attempts/run_handover.h"
#include "cli/protocol/task_routes.h"
#include "cli/terminal/environment.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"

namespace donelog::cli {
namespace {

Exit run(Invocation& call) {
  const std::string task = call.arguments().empty() ? own_task("beat", "beat task-42") : call.arguments()[0];
  check_task_id(task);
  if (beat_through_run(call.store(), task)) return Exit::kOk;
  const auto attempt =
      call.text("attempt") || !variables_outlived_run() ? attempt_of(call, task) : std::nullopt;
  const Heard heard = ask(call.owner(IfMissing::kRefuse), kBeatRoute, {.task = task, .attempt = attempt});
  if (call.out().json()) call.out().line(json::encode(heard));
  return Exit::kOk;
}

const Command kCommand{
    .name = "beat",
    .group = Group::kTasks,
    .summary = "Give a sign of life, for an attempt that was started with --idle",
    .description =
        "It puts off the alert of silence, prints nothing and adds nothing to the log, so it may be called "
        "often. "
        "For an attempt with no such alert to come, it does nothing.",
    .arguments = {{"TASK", "The task's id. Without it, that of the `run` around the caller",
                   Arity::kOptional}},
    .flags = {kAttemptFlag},
    .json = "`task`, `attempt`, and the `idle` time that now begins.",
    .examples = {{"A worker that prints nothing says that it is alive",
                  "donelog start task-43 --idle 15m && donelog beat task-43"}},
    .outlives_bad_settings = true,
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
