#include <algorithm>

#include <fmt/core.h>

#include "cli/client/args/as_of.h"
#include "cli/client/args/invocation.h"
#include "cli/client/args/task_flags.h"
#include "cli/client/render/task_listing.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace donelog::cli {
namespace {

constexpr std::size_t kContextColumn = 5;
constexpr std::size_t kTeamColumn = 6;
constexpr std::size_t kMachineColumn = 7;

std::string details_of(const OpenEnding& ending) {
  std::string details = shorten(ending.reason, kRowTextCharacters);
  if (ending.report && !ending.report->empty()) {
    details += fmt::format("{}(report: {})", details.empty() ? "" : " ",
                           shorten(*ending.report, 4 * kRowTextCharacters));
  }
  return details;
}

Exit run(Invocation& call) {
  const AsOf moment = as_of(call);
  Output& out = call.out();
  const StatusQuery query{
      .inbox = true, .as_of = moment.position, .teams = teams_of(call), .brief = !out.json()};
  Table table(out, {"TASK", "STATE", "ATTEMPT", "AGE", "PICKUP", "CONTEXT", "TEAM", "MACHINE", "WHEN HANDLED",
                    "REASON"});
  table.hide_if_blank({kContextColumn, kTeamColumn, kMachineColumn});
  std::uint64_t unsent = 0;
  for_each_status(call.owner(IfMissing::kRefuse), query, [&](const Status& status, bool has_schedules) {
    unsent +=
        static_cast<std::uint64_t>(std::ranges::count_if(status.open, awaits_runner, &OpenEnding::pickup));
    if (out.json()) {
      out.line(status_json(status));
      return;
    }
    for (const OpenEnding& ending : status.open) {
      const std::string target = fmt::format("{}@{}", status.task, number(ending.position));
      table.add({{status.task},
                 cell_for(ending.state, ending.alert),
                 cell_for(ending.attempt),
                 cell_for(ending.time, moment.time),
                 cell_for(ending.pickup),
                 has_schedules ? cell_for(ending.callback_context) : Cell{},
                 {shorten(ending.team, kRowTextCharacters)},
                 {ending.machine.value_or("")},
                 {fmt::format("{} ack {}{}", call.program(), shell_word(target),
                              &ending == status.open.data() && query.teams.empty() ? "" : " --only"),
                  Colour::kFaint},
                 {details_of(ending)}});
    }
  });
  table.flush();
  if (table.empty()) out.note(query.as_of ? "The inbox was empty." : "The inbox is empty.");
  if (!query.as_of) {
    const auto role = ask(call.owner(IfMissing::kRefuse), kSummaryRoute).role;
    tell_holdups(out, holdups_of_store(
                          unsent, circumstances_of(call.local_store(), SystemClock().now(), {.role = role})));
  }
  return Exit::kOk;
}

const Command kCommand{
    .name = "inbox",
    .group = Group::kTasks,
    .summary = "List the tasks that need the collector, failures first",
    .description =
        "Each ending that nobody has acknowledged has a row, with the `ack` command that clears it. Sending "
        "a "
        "wake does not clear it.\n\n"
        "On stderr it says if wakes are owed while sending is off or no runner is alive, and if endings wait "
        "in "
        "`unrecorded/`.",
    .flags = {kTeamsFlag, kAsOfFlag},
    .json = "a task on each line, as for `status`.",
    .examples = {{"See what is waiting", "donelog inbox"}},
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
