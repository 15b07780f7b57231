#include <algorithm>

#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/render/task_listing.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "projections/wakes/holdups/holdups.h"

namespace donelog::cli {
namespace {

constexpr std::uint32_t kEndingsExplained = 100;

struct Explanation {
  std::string task;
  Attempt attempt{};
  TaskState state{};
  Pickup pickup{};
  std::vector<HistoryLine> history;
  std::vector<Holdup> holdups;
  std::optional<std::string> next;
  std::optional<std::string> machine;
  std::uint64_t unexplained = 0;  // Open endings that have no place in `holdups`.
};
BOOST_DESCRIBE_STRUCT(Explanation, (),
                      (task, attempt, state, pickup, history, holdups, next, machine, unexplained))

void print(Output& out, const Explanation& why) {
  const Cell state = cell_for(why.state);
  out.line(fmt::format("{}: {} (attempt {}{})\n", printable(why.task), out.paint(state.colour, state.text),
                       number(why.attempt), why.machine ? ", on " + printable(*why.machine) : ""));
  Table table(out, {"POSITION", "TIME", "WHAT HAPPENED"});
  for (const HistoryLine& line : why.history) {
    table.add({{std::to_string(number(line.position))},
               {format_local_time(line.time), Colour::kFaint},
               {line.text}});
  }
  table.flush();
  out.line("");
  for (const Holdup& holdup : why.holdups) {
    out.line(holdup.position ? fmt::format("@{}: {}", number(*holdup.position), holdup.text) : holdup.text);
    if (!holdup.command.empty()) out.line("  " + out.paint(Colour::kBold, holdup.command));
  }
  if (why.unexplained > 0)
    out.line(fmt::format("The inbox lists its {}.", counted(why.unexplained, "other open ending")));
  if (why.holdups.empty()) {
    out.line(why.pickup == Pickup::kAcked ? "Nothing is left to do: it has been acknowledged."
                                          : "Nothing is left to do: it does not need the collector.");
  }
}

Exit run(Invocation& call) {
  const std::string& task = call.arguments()[0];
  Connection& owner = call.owner(IfMissing::kRefuse);
  const StatusPage page = ask_status(owner, {.tasks = {task}, .endings = kEndingsExplained});
  const Circumstances around = circumstances_of(call.store(), SystemClock().now(), ask(owner, kSummaryRoute));
  const std::vector<HistoryLine> history = ask_history(owner, task);
  if (page.tasks.empty()) {
    // A file may have been read for it and changed nothing, and its ending may not be recorded yet.
    for (const HistoryLine& line : history) call.out().note(line.text);
    tell_holdups(call.out(), holdups_of_store(0, around));
    throw Error(
        Code::kNotFound, "the log has no task " + task,
        fmt::format("Nothing has started or finished it. `{} status` lists the tasks.", call.program()));
  }
  const Status& status = page.tasks[0];
  Explanation why{task, status.attempt, status.state, status.pickup, history, holdups_of(status, around)};
  why.machine = status.machine;
  why.unexplained = status.open_count - status.open.size();
  const auto first =
      std::ranges::find_if(why.holdups, [](const Holdup& each) { return !each.command.empty(); });
  if (first != why.holdups.end()) why.next = first->command;
  call.out().json() ? call.out().line(json::encode(why)) : print(call.out(), why);
  return Exit::kOk;
}

const Command kCommand{
    .name = "why",
    .group = Group::kTasks,
    .summary = "Explain a task: its history, what holds it up, and what to do next",
    .description =
        "It shows the task's last 1,000 steps in words. Then it names each thing that stands between an open "
        "ending and the collector, such as sending that is off, a runner that is not alive, a backoff or the "
        "hourly cap, with the command that helps.",
    .arguments = {{"TASK", "The task's id"}},
    .json =
        "`task`, `attempt`, `state`, `pickup`, `history`, `holdups` (each with a `cause`, a `text` and a "
        "`command`), the `next` command, how many open endings are left `unexplained`, and in a fleet its "
        "`machine`.",
    .examples = {{"Why has nobody picked it up?", "donelog why task-42"}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
