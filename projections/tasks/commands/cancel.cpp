#include "projections/tasks/commands/cancel.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "projections/tasks/commands/finish.h"
#include "projections/tasks/commands/transaction.h"
#include "projections/tasks/model/endings.h"
#include "projections/tasks/model/local_part.h"

namespace donelog {
namespace {

std::vector<Change> decide(const Task& task, const Cancel& cancel, Attempt attempt, std::string_view writer,
                           Time now) {
  const Run* run = run_to_end(task, attempt, /*is_named=*/true, writer);
  if (run != nullptr ? task.is_live(*run) : task.live_run(attempt) != nullptr) {
    return as_new(local_part(task, attempt, run, writer),
                  {TaskState::kCancelled,
                   {.pickup_required = cancel.wake,
                    .reason = cancel.reason,
                    .ts = now,
                    .attempt = attempt,
                    .sha256 = content_digest({.state = TaskState::kCancelled, .reason = cancel.reason})}});
  }
  const Ending* latest = task.latest_ending(attempt);
  if (latest != nullptr && latest->state == TaskState::kCancelled) return {};
  throw Error(latest != nullptr ? Code::kConflict : Code::kNotFound,
              fmt::format("attempt {} of {} {}", number(attempt), printable(task.id),
                          latest != nullptr ? fmt::format("has ended already, as {}", name_of(latest->state))
                                            : "was not started"),
              "Only an attempt that is running or expected can be cancelled. See: donelog why " +
                  shell_word(task.id));
}

// From the log, since a run forgets its processes when it ends.
std::vector<CancelledProcess> processes_of(Log& log, const std::string& task, const Run& run) {
  std::vector<CancelledProcess> processes;
  for_each_record(
      log,
      {.filter = {task, {"task.started", "task.attached"}},
       .from = run.position,
       .archive = ArchiveUse::kNone},
      [&](const Record& record) {
        const auto fact = to_fact(record);
        if (!fact) return;
        const auto* started = std::get_if<Started>(&fact->change);
        const auto* attached = std::get_if<Attached>(&fact->change);
        if (started != nullptr && fact->ref == run.ref && started->process && started->is_run != true)
          processes.push_back({*started->process});
        if (attached != nullptr && attached->start == run.ref)
          processes.push_back({attached->process, attached->launched == true});
      });
  return processes;
}

void add_others(const Transaction& transaction, const Run& own, Cancelled& cancelled) {
  transaction.table().each_watched(
      transaction.identity().source(), [&](std::string_view /*key*/, const Task& task) {
        for (const Run& run : task.runs) {
          if (run.ref == own.ref) continue;
          cancelled.others.insert(cancelled.others.end(), run.processes.begin(), run.processes.end());
          for (CancelledProcess& each : cancelled.processes) {
            if (std::ranges::count(run.processes, each.process) > 0) each.shared_with = task.id;
          }
        }
        return true;
      });
}

}  // namespace

Cancelled carry_out(Transaction& transaction, const Cancel& cancel) {
  const Task& task = transaction.known_task(cancel.task);
  Cancelled cancelled{cancel.task, cancel.attempt.value_or(current_attempt(task, transaction.writer()))};
  const auto& facts = transaction.run([&] {
    transaction.add(cancel.task,
                    decide(task, cancel, cancelled.attempt, transaction.writer(), transaction.now()));
  });
  cancelled.duplicate = facts.empty();
  if (facts.empty()) cancelled.position = task.latest_ending(cancelled.attempt)->position;
  for (const Fact& fact : facts) {
    const auto* ended = std::get_if<Ended>(&fact.change);
    if (fact.task != cancel.task || (ended != nullptr && ended->state != TaskState::kCancelled))
      throw transaction.reused();
    if (ended != nullptr)
      std::tie(cancelled.attempt, cancelled.position) = std::tie(ended->attempt, fact.position);
  }
  if (cancelled.position == Position{}) throw transaction.reused();
  if (const Run* run = own_run(task, cancelled.attempt, transaction.writer())) {
    cancelled.processes = processes_of(transaction.log(), task.id, *run);
    if (!cancelled.processes.empty()) add_others(transaction, *run, cancelled);
  }
  return cancelled;
}

}  // namespace donelog
