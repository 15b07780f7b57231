#include "projections/tasks/commands/alerts.h"

#include <algorithm>

#include <fmt/core.h>

namespace donelog {
namespace {

// Null unless the attempt is the latest, and has a live run of this store that is `chosen`.
const Run* watched_run(const Task& task, Attempt attempt, std::string_view writer,
                       const std::function<bool(const Run&)>& chosen) {
  const auto run = std::ranges::find_if(task.runs, [&](const Run& r) {
    return r.attempt == attempt && r.ref.source == source_of(writer) && chosen(r) && task.is_live(r);
  });
  return run == task.runs.end() || attempt != task.attempt() ? nullptr : &*run;
}

}  // namespace

Ended alert_for(const Run& run, Alert alert, std::string reason) {
  return {.state = TaskState::kRunning,
          .attempt = run.attempt,
          .reason = std::move(reason),
          .pickup = run.wake ? Pickup::kOwed : Pickup::kHeld,
          .callback_context = run.has_schedule ? CallbackContext::kDispatched : CallbackContext::kUnresolved,
          .occasion = Occasion::kAlert,
          .start = run.ref,
          .alert = alert};
}

std::optional<DeadlineMoved> decide_new_deadline(const Run& run, Time now) {
  if (!run.deadline || run.time <= now + 1s) return std::nullopt;
  return DeadlineMoved{run.attempt, now + (*run.deadline - run.time), run.ref};
}

std::optional<Ended> decide_overdue(const Task& task, Attempt attempt, std::string_view writer, Time now) {
  const Run* run =
      watched_run(task, attempt, writer, [&](const Run& r) { return r.deadline && *r.deadline <= now; });
  if (run == nullptr) return std::nullopt;
  const std::string allowed = format_duration(*run->deadline - run->time);
  return run->is_expected ? alert_for(*run, Alert::kNotStarted, "it has not started within " + allowed)
                          : alert_for(*run, Alert::kOverdue, "overdue: no ending within " + allowed);
}

std::optional<Ended> decide_idle(const Task& task, Attempt attempt, std::string_view writer) {
  const Run* run = watched_run(task, attempt, writer, [](const Run& r) { return r.idle.has_value(); });
  if (run == nullptr) return std::nullopt;
  return alert_for(*run, Alert::kIdle, "no sign of life for " + format_duration(*run->idle));
}

}  // namespace donelog
