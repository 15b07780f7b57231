#include <fmt/core.h>

#include "cli/client/attempts/attempts.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"

namespace donelog::cli {
namespace {

Exit run(Invocation& call) {
  const std::string& task = call.arguments()[0];
  check_task_id(task);
  // A process that is alive now does not belong to an attempt whose run is gone.
  const auto attempt =
      call.text("attempt") || !variables_outlived_run() ? attempt_of(call, task) : std::nullopt;
  const auto process = process_of(call);
  if (!process) {
    throw Error(Code::kInvalid, "attach needs --pid PID", "In the executor's own shell, that is --pid $$.");
  }
  const Running running =
      ask(call.owner(IfMissing::kRefuse), kAttachRoute,
          {.task = task, .attempt = attempt, .process = *process, .masks = masks_of(process)});
  call.out().line(call.out().json() ? json::encode(running)
                                    : fmt::format("Pid {} belongs to {} (attempt {}).", process->pid,
                                                  printable(task), number(running.attempt)));
  return Exit::kOk;
}

const Command kCommand{
    .name = "attach",
    .group = Group::kTasks,
    .summary = "Add a process to an attempt that has started",
    .description =
        "It is for an executor that a scheduler launches some time after `start`. The attempt has died once "
        "all "
        "of its processes are gone and it has no ending. If it has ended already, nothing is recorded. If it "
        "was "
        "never started, the command exits 1.",
    .arguments = {{"TASK", "The task's id"}},
    .flags = {kPidFlag, kAttemptFlag},
    .json = "`task`, `attempt`, and the `position` of its start.",
    .examples = {{"The dispatcher starts it, and the executor's shell joins later",
                  "donelog start task-43 && donelog attach task-43 --pid $$"}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
