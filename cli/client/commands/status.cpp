#include <fmt/core.h>

#include "cli/client/args/as_of.h"
#include "cli/client/args/invocation.h"
#include "cli/client/args/task_flags.h"
#include "cli/client/attempts/attempts.h"
#include "cli/client/render/task_listing.h"
#include "engine/base/text.h"

namespace donelog::cli {
namespace {

Exit run(Invocation& call) {
  for (const std::string& task : call.arguments()) check_task_id(task);
  const auto state = call.parsed("state", parse_state);
  const AsOf moment = as_of(call);
  Output& out = call.out();
  StatusQuery query{.tasks = call.arguments(),
                    .state = state,
                    .as_of = moment.position,
                    .teams = teams_of(call),
                    .group = name_from(call, "group"),
                    .brief = !out.json()};
  if (!out.json()) query.endings = 0;

  StatusPrinter printer(out, /*reasons_in_full=*/!query.tasks.empty(), moment.time);
  const auto missing =
      for_each_status(call.owner(IfMissing::kRefuse), query,
                      [&](const Status& status, bool has_schedules) { printer.add(status, has_schedules); });
  printer.flush();

  if (!missing.empty() && query.as_of) {
    throw Error(Code::kNotFound, fmt::format("the log had no task {} then", join(missing, ", ")),
                fmt::format("Without --as-of, `{} status` shows the present.", call.program()));
  }
  if (!missing.empty()) {
    throw Error(Code::kNotFound, "the log has no task " + join(missing, ", "),
                fmt::format("`{} status` lists the tasks that it has.", call.program()));
  }
  if (printer.empty() && query.as_of) {
    out.note(query.state ? fmt::format("No task was {}.", name_of(*query.state)) : "There were no tasks.");
  } else if (printer.empty() && (!query.teams.empty() || !query.group.empty())) {
    out.note("No task is selected.");
  } else if (printer.empty()) {
    out.note(query.state ? fmt::format("No task is {}.", name_of(*query.state))
                         : fmt::format("No tasks yet. `{} finish TASK done` records one.", call.program()));
  }
  return Exit::kOk;
}

const Command kCommand{
    .name = "status",
    .group = Group::kTasks,
    .summary = "Show the state of tasks",
    .description =
        "A task's state is that of its latest attempt. An earlier one that has a process and no ending has a "
        "row of its own. The command exits 1 if the log lacks a named task.\n\n"
        "`pickup` says how far the newest open ending has come: `owed` a wake, `built` (a runner is sending "
        "it), "
        "`sent`, `uncertain` (it may have been sent), `parked` (the sender keeps failing), `pending` (it "
        "awaits its proof), `quarantined`, `adopted` or `held` (by "
        "`--no-wake`). With no ending open it is `acked`, or `none` if the collector was never needed.\n\n"
        "`context` says how the dispatch was identified: `dispatched` by `start --schedule-id`, `fallback` "
        "by "
        "`finish --context`, or `unresolved`. The table has it once some dispatch has had a schedule id.",
    .arguments = {{"TASK", "The tasks to show, with their reasons in full. Without any, all of them by name",
                   Arity::kAny}},
    .flags = {{.name = "state",
               .value = "STATE",
               .help = "Only tasks that are expected, running, done, failed, blocked, escalated, died, "
                       "cancelled or unknown",
               .setting = true,
               .choices = "expected running done failed blocked escalated died cancelled unknown"},
              kTeamsFlag,
              {.name = "group", .value = "NAME", .help = "Only the members of this fan-out"},
              kAsOfFlag},
    .json =
        "`task`, `attempt`, `state`, `reason`, `position`, `pickup`, `time`, the `open` endings, "
        "`open_count`, `team`, `title`, `group`, `directory`, `duration` in seconds, `data`, `output`, "
        "`callback_context`, for a running task its `deadline`, `idle` and `pids`, the `earlier` attempts "
        "that still "
        "run, and in a fleet its `machine`.",
    .examples = {{"One task", "donelog status task-42"},
                 {"Every task that failed", "donelog status --state failed"},
                 {"What was known two hours ago", "donelog status --as-of 2h"}},
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
