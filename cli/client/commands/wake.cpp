#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"

namespace donelog::cli {
namespace {

Exit run(Invocation& call) {
  for (const std::string& task : call.arguments()) check_task_id(task);
  const Requeue request{
      .id = fresh_id(), .tasks = {call.arguments().begin(), call.arguments().end()}, .executor = executor()};
  Output& out = call.out();
  for (const Requeued& result : ask(call.owner(IfMissing::kRefuse), kRequeueRoute, request)) {
    out.line(out.json() ? json::encode(result)
                        : fmt::format("{} is owed a wake {}.", printable(result.task),
                                      result.duplicate ? "already" : "again"));
  }
  out.note(fmt::format("The next pass of `{} pickup` sends it.", call.program()));
  return Exit::kOk;
}

const Command kCommand{
    .name = "wake",
    .group = Group::kTasks,
    .summary = "Make an unacknowledged task owed a wake again",
    .description =
        "Use it when a wake was lost or is uncertain, or to try a parked one at once. It sends nothing "
        "itself: "
        "`pickup` does that. It exits 1 if a task has no open ending.\n\n"
        "An executor cannot wake for the task that DONELOG_TASK names.",
    .arguments = {{"TASK", "The tasks whose open endings are to be sent again", Arity::kAtLeastOne}},
    .json = "`task` and `duplicate`.",
    .examples = {{"Ask for another wake", "donelog wake task-42"}},
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
