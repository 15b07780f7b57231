#include <unistd.h>

#include <fmt/core.h>

#include "cli/client/attempts/attempts.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "projections/wakes/senders/wake_chain.h"

namespace donelog::cli {
namespace {

Exit run(Invocation& call) {
  call.refuse_from_afar(kLogFlag.name,
                        "A server reads no file for its callers. `run --log` sends the end of one.");
  Start start = start_of(call);
  start.process = process_of(call);
  if (!start.log.empty()) start.masks = masks_of(start.process);
  // A sender that names its own shell is watching the collector, as with `run`.
  if (start.process && start.process->pid == getppid()) start.chain = own_chain();
  const Running running = ask(call.owner(IfMissing::kCreate), kStartRoute, start);
  warn_about(call, start, running);
  call.out().line(call.out().json()
                      ? json::encode(running)
                      : fmt::format("{} started (attempt {}, position {}).", printable(running.task),
                                    number(running.attempt), number(running.position)));
  return Exit::kOk;
}

const Command kCommand{
    .name = "start",
    .group = Group::kTasks,
    .summary = "Record that a task's next attempt has started",
    .description =
        "It is optional: `finish` alone is attempt 1. Call it before the executor can finish, since each "
        "call "
        "opens a new attempt.\n\n"
        "If the process that --pid names ends without `finish`, the task has `died`, which owes a wake. "
        "Where "
        "the pid is known only later, add it with `attach`.",
    .arguments = {{"TASK", "The task's id"}},
    .flags = {kTeamFlag, kTitleFlag, kGroupFlag, kScheduleFlag, kPidFlag, kLogFlag, kDeadlineFlag, kIdleFlag,
              kQuietAttemptFlag},
    .json =
        "`task`, `attempt`, `position`, whether it is to `wake`, and the earlier attempts that it "
        "`overlaps`.",
    .examples = {{"A dispatch through a scheduler",
                  "donelog start task-43 --team dev1 --schedule-id 7F3A91C2"},
                 {"This shell works on it, and has two hours",
                  "donelog start task-44 --pid $$ --deadline 2h"}},
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
