#include "projections/tasks/model/attempts.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "projections/tasks/model/local_part.h"

namespace donelog {
namespace {

// A sender that starts the collector under `run` would otherwise wake it for its own ending, for ever.
constexpr std::uint32_t kLongestChain = 3;
// These two bound the size of a task, which each of its facts reads and writes.
constexpr std::size_t kMostLiveRuns = 256;
constexpr std::size_t kMostProcesses = 1000;

}  // namespace

Started decide(const Task& task, const Start& start, Time now) {
  if (!start.team.empty()) check_name("team", start.team);
  if (!start.schedule_id.empty()) check_name("schedule id", start.schedule_id);
  if (number(task.attempt()) == UINT32_MAX) {
    throw Error(Code::kConflict, fmt::format("{} has had its last attempt", printable(task.id)),
                "Use a new task id.");
  }
  Started started{Attempt{number(task.attempt()) + 1}, start.team, start.schedule_id, start.process};
  if (start.deadline) started.deadline = now + *start.deadline;
  if (start.wake && start.chain > 0) started.chain = start.chain;
  if (!start.wake || start.chain >= kLongestChain) started.wake = false;
  return started;
}

std::optional<Exited> run_to_give_up(const Task& task, std::string_view writer) {
  std::vector<const Run*> live = task.runs_before(task.attempt());
  std::erase_if(live, [&](const Run* run) { return run->ref.source != source_of(writer); });
  if (live.size() < kMostLiveRuns) return std::nullopt;
  return Exited{
      .task = task.id,
      .attempt = live[0]->attempt,
      .state = TaskState::kUnknown,
      .reason = fmt::format("it has no ending, and is no longer watched, since {} later attempts are running",
                            kMostLiveRuns),
      .start = live[0]->ref.id};
}

std::optional<Attached> decide(const Task& task, const Attach& attach, std::string_view writer) {
  const Attempt attempt = attach.attempt.value_or(current_attempt(task, writer));
  const Run* run = own_run(task, attempt, writer);
  if (run == nullptr) {
    throw Error(Code::kNotFound,
                fmt::format("attempt {} of {} was not started{}", number(attempt), printable(task.id),
                            task.run(attempt) != nullptr ? " on this machine" : ""),
                fmt::format("Start one with the process: donelog start {} --pid {}", shell_word(task.id),
                            attach.process.pid));
  }
  if (run->is_cited || std::ranges::count(run->processes, attach.process) > 0) return std::nullopt;
  if (run->processes.size() >= kMostProcesses) {
    throw Error(Code::kInvalid,
                fmt::format("attempt {} of {} has {} processes, which is the limit", number(attempt),
                            printable(task.id), kMostProcesses),
                "Attach one process that outlives the others, such as their parent.");
  }
  return Attached{attempt, attach.process, run->ref};
}

std::optional<WatchedAttempt> watched_attempt_of(const Task& task, const Run& run) {
  // Nobody waits for an attempt that has been replaced, but its death is still an ending.
  const auto deadline = run.attempt == task.attempt() ? run.deadline : std::nullopt;
  if ((!deadline && run.processes.empty()) || !task.is_live(run)) return std::nullopt;
  return WatchedAttempt{task.id, run.attempt, run.processes, deadline, run.ref.id};
}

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
