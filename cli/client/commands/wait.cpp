#include <algorithm>
#include <chrono>

#include <fmt/core.h>

#include "cli/client/args/invocation.h"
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
    if (status.state == TaskState::kRunning || awaits_proof) tasks.push_back(status.task);
  }
  return tasks;
}

// Returns false at the timeout. It waits on one task's stream, so that no other's ending wakes it.
bool await_ending(Invocation& call, const std::string& task, const std::function<Duration()>& time_left) {
  while (true) {
    const StatusPage page = ask_status(call.owner(IfMissing::kCreate), {.tasks = {task}, .endings = 0});
    if (unended_in(page).empty()) return true;
    const Filter news{task, task_events().types};
    if (time_left() <= 0s || !call.log(IfMissing::kCreate).wait(news, page.head, time_left(), {}))
      return false;
  }
}

Exit run(Invocation& call) {
  std::ranges::for_each(call.arguments(), check_task_id);
  const Duration timeout = call.duration("timeout").value_or(Duration::max());
  const auto start = std::chrono::steady_clock::now();
  const auto time_left = [&] {
    return timeout - std::chrono::floor<Duration>(std::chrono::steady_clock::now() - start);
  };

  // One that had ended may start again while we wait for the others.
  StatusPage page;
  std::vector<std::string> unended;
  for (bool in_time = true;;) {
    page = ask_status(
        call.owner(IfMissing::kCreate),
        {.tasks = call.arguments(), .endings = call.out().json() ? std::nullopt : std::optional(0U)});
    unended = unended_in(page);
    if (unended.empty() || !in_time) break;
    in_time = std::ranges::all_of(
        unended, [&](const std::string& task) { return await_ending(call, task, time_left); });
  }

  StatusPrinter printer(call.out(), /*reasons_in_full=*/true);
  for (const Status& status : page.tasks) printer.add(status);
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
    .arguments = {{"TASK", "The tasks to wait for", Arity::kAtLeastOne}},
    .flags = {{.name = "timeout",
               .value = "DURATION",
               .help = "Give up after this. Without it, never",
               .setting = true}},
    .json = "a task on each line, as for `status`.",
    .examples = {{"Go on only if the task succeeds",
                  "donelog wait task-42 --timeout 2h && echo deploy || echo hold"}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
