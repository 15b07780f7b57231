#include <algorithm>
#include <chrono>
#include <set>
#include <thread>

#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/args/task_flags.h"
#include "cli/client/render/task_listing.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/log/log.h"

namespace donelog::cli {
namespace {

std::vector<std::string> unended_in(const StatusPage& page) {
  std::vector<std::string> tasks = page.missing;
  for (const Status& status : page.tasks) {
    const bool awaits_proof = status.state == TaskState::kUnknown &&
                              std::ranges::count(status.open, Pickup::kPending, &OpenEnding::pickup) > 0;
    if (!has_ended(status.state) || awaits_proof) tasks.push_back(status.task);
  }
  return tasks;
}

// Returns false at the timeout. It waits on one task's stream, so that no other's ending wakes it.
bool await_ending(Invocation& call, const std::string& task, const std::function<Duration()>& time_left) {
  while (true) {
    const StatusPage page =
        ask_status(call.owner(IfMissing::kCreate), {.tasks = {task}, .endings = 0, .brief = true});
    if (unended_in(page).empty()) return true;
    const Filter news{task, task_events().types};
    if (time_left() <= 0s) return false;
    if (call.server()) {
      // A collector's token may not wait on the log.
      std::this_thread::sleep_for(std::min<Duration>(time_left(), 250ms));
    } else if (!call.log(IfMissing::kCreate).wait(news, page.head, time_left(), {})) {
      return false;
    }
  }
}

// Adds the teams' tasks that have yet to end, or have an open ending. Older ones say nothing of the work at
// hand.
void add_current(Invocation& call, const std::vector<std::string>& teams, std::vector<std::string>& tasks) {
  const std::set<std::string> known(tasks.begin(), tasks.end());
  for_each_status(call.owner(IfMissing::kCreate), {.endings = 0, .teams = teams, .brief = true},
                  [&](const Status& status, bool /*has_schedules*/) {
                    if ((!has_ended(status.state) || status.open_count > 0) && !known.contains(status.task))
                      tasks.push_back(status.task);
                  });
}

Exit run(Invocation& call) {
  std::ranges::for_each(call.arguments(), check_task_id);
  const std::vector<std::string> teams = teams_of(call);
  if (call.arguments().empty() && teams.empty())
    throw Error(Code::kInvalid, "wait is missing its TASK",
                "Name tasks, or give --team. See `donelog wait --help`.");
  std::vector<std::string> tasks = call.arguments();
  const Duration timeout = call.duration("timeout").value_or(Duration::max());
  const auto start = std::chrono::steady_clock::now();
  const auto time_left = [&] {
    return timeout - std::chrono::floor<Duration>(std::chrono::steady_clock::now() - start);
  };

  // One that had ended may start again while we wait for the others.
  StatusPage page;
  std::vector<std::string> unended;
  for (bool in_time = true;;) {
    if (call.arguments().empty()) add_current(call, teams, tasks);
    if (tasks.empty()) break;
    page = ask_status(call.owner(IfMissing::kCreate),
                      {.tasks = tasks,
                       .endings = call.out().json() ? std::nullopt : std::optional(0U),
                       .teams = teams,
                       .brief = !call.out().json()});
    unended = unended_in(page);
    if (unended.empty() || !in_time) break;
    in_time = std::ranges::all_of(
        unended, [&](const std::string& task) { return await_ending(call, task, time_left); });
  }

  StatusPrinter printer(call.out(), /*reasons_in_full=*/true);
  for (const Status& status : page.tasks) printer.add(status, page.has_schedules);
  printer.flush();
  if (!unended.empty()) {
    throw Error(
        Code::kNotFound,
        fmt::format("timed out after {}, with no ending for {}", format_duration(timeout),
                    shorten(join(unended, ", "), 1000)),
        page.missing.empty()
            ? fmt::format("See what holds it up: {} why {}", call.program(), shell_word(unended[0]))
            : fmt::format("The log has never heard of {}. See its tasks: donelog status", page.missing[0]));
  }
  const auto is_done = [](const Status& status) { return status.state == TaskState::kDone; };
  return std::ranges::all_of(page.tasks, is_done) ? Exit::kOk : Exit::kNegative;
}

const Command kCommand{
    .name = "wait",
    .group = Group::kTasks,
    .summary = "Wait until tasks have ended",
    .description =
        "It returns once the latest attempt of every task has ended, and shows them as `status` does. It "
        "exits 0 "
        "if all are done, and 1 if one ended otherwise or the time ran out. A task that the log does not "
        "know yet "
        "is waited for. Waiting acknowledges nothing.",
    .arguments =
        {{"TASK",
          "The tasks to wait for. Without any, those of --team that are expected, running or in the inbox",
          Arity::kAny}},
    .flags = {{.name = "timeout",
               .value = "DURATION",
               .help = "Give up after this. Without it, never",
               .setting = true},
              kTeamsFlag},
    .json = "a task on each line, as for `status`.",
    .examples = {{"Go on only if the task succeeds",
                  "donelog wait task-42 --timeout 2h && echo deploy || echo hold"}},
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
