#include "projections/tasks/commands/deadlines.h"

#include <algorithm>

#include <fmt/core.h>

namespace donelog {

std::optional<DeadlineMoved> decide_new_deadline(const Run& run, Time now) {
  if (!run.deadline || run.time <= now + 1s) return std::nullopt;
  return DeadlineMoved{run.attempt, now + (*run.deadline - run.time), run.ref};
}

std::optional<Ended> decide_overdue(const Task& task, Attempt attempt, std::string_view writer, Time now) {
  const auto run = std::ranges::find_if(task.runs, [&](const Run& r) {
    return r.attempt == attempt && r.ref.source == source_of(writer) && r.deadline && *r.deadline <= now &&
           task.is_live(r);
  });
  if (run == task.runs.end() || attempt != task.attempt()) return std::nullopt;
  const std::string reason =
      fmt::format("overdue: no ending within {}", format_duration(*run->deadline - run->time));
  return Ended{
      .state = TaskState::kRunning,
      .attempt = attempt,
      .reason = reason,
      .pickup = run->wake ? Pickup::kOwed : Pickup::kHeld,
      .callback_context = run->has_schedule ? CallbackContext::kDispatched : CallbackContext::kUnresolved,
      .occasion = Occasion::kOverdue,
      .start = run->ref};
}

}  // namespace donelog
