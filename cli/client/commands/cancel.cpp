#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/attempts/attempts.h"
#include "cli/client/attempts/termination.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"

namespace donelog::cli {
namespace {

struct Outcome {
  TaskId task;
  Attempt attempt{};
  TaskState state{};
  Position position{};
  bool duplicate = false;
  std::vector<std::int32_t> signalled;
  std::vector<std::int32_t> spared;
};
BOOST_DESCRIBE_STRUCT(Outcome, (), (task, attempt, state, position, duplicate, signalled, spared))

std::string why_spared(const Invocation& call, const Cancelled& cancelled, const CancelledProcess& each) {
  if (each.shared_with) return fmt::format("a live attempt of {} has it too", printable(*each.shared_with));
  if (each.launched || call.is_on("kill")) return "it could not be signalled";
  return fmt::format("it was only named, and may serve others. To end it: {} cancel {} --attempt {} --kill",
                     call.program(), shell_word(cancelled.task), number(cancelled.attempt));
}

Exit run(Invocation& call) {
  const std::string& task = call.arguments()[0];
  check_task_id(task);
  const Duration grace = *call.duration("grace");
  // The ending comes first, or the end of the processes would be taken for a death.
  const Cancelled cancelled = ask(call.owner(IfMissing::kRefuse), kCancelRoute,
                                  {.task = task,
                                   .attempt = attempt_of(call, task),
                                   .reason = repair_utf8(call.text("reason").value_or("")),
                                   .wake = !call.is_on("no-wake")});
  Outcome outcome{cancelled.task, cancelled.attempt, cancelled.state, cancelled.position,
                  cancelled.duplicate};
  if (!cancelled.processes.empty())
    outcome.signalled =
        terminate([&] { return processes_to_end(call.store(), cancelled, call.is_on("kill")); }, grace);
  Output& out = call.out();
  for (const CancelledProcess& each : cancelled.processes) {
    if (probe(each.process) == Liveness::kGone) continue;
    outcome.spared.push_back(each.process.pid);
    out.note(fmt::format("Pid {} is left running: {}", each.process.pid, why_spared(call, cancelled, each)));
  }
  out.line(out.json()
               ? json::encode(outcome)
               : fmt::format("{} {} cancelled (attempt {}, position {}).{}", printable(task),
                             cancelled.duplicate ? "had already been" : "is", number(cancelled.attempt),
                             number(cancelled.position),
                             outcome.signalled.empty()
                                 ? ""
                                 : fmt::format(" Ended {}.", counted(outcome.signalled.size(), "pid"))));
  return Exit::kOk;
}

const Command kCommand{
    .name = "cancel",
    .group = Group::kTasks,
    .summary = "End an attempt that is running or expected, and its executor",
    .description =
        "The attempt ends as `cancelled`, which owes a wake. What `run` launched gets SIGTERM, and after "
        "--grace SIGKILL. A pid that was only "
        "named with --pid may be a dispatcher or a tmux server, so it is signalled only under --kill, and "
        "never if another live attempt has it.\n\n"
        "It exits 3 if the attempt has ended in another way.",
    .arguments = {{"TASK", "The task's id"}},
    .flags = {{.name = "reason", .value = "TEXT", .help = "Why", .prose = true},
              {.name = "no-wake", .help = "Send no wake. The ending still reaches the inbox"},
              {.name = "kill", .help = "End the pids that were only named, too"},
              {.name = "grace",
               .value = "DURATION",
               .help = "The time between SIGTERM and SIGKILL",
               .fallback = "5s",
               .setting = true},
              kAttemptFlag},
    .json =
        "`task`, `attempt`, `state`, `position`, `duplicate`, and the pids that were `signalled` and "
        "`spared`.",
    .examples = {{"The work is no longer wanted",
                  "donelog start task-43 && donelog cancel task-43 --reason 'superseded by task-44'"}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
