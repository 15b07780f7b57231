#include "projections/tasks/death_watch.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "projections/tasks/unrecorded.h"

namespace donelog {
namespace {

std::string reason_of_death(const WatchedAttempt& watched) {
  constexpr std::size_t kListed = 8;
  std::vector<std::string> pids;
  for (const ProcessId& process : watched.processes) {
    if (pids.size() < kListed) pids.push_back(std::to_string(process.pid));
  }
  const bool rebooted = std::ranges::none_of(watched.processes, is_of_this_boot);
  return fmt::format("{} {} ended without finish{}", pids.size() == 1 ? "pid" : "pids", join(pids, ", "),
                     rebooted ? ": the machine was restarted" : "");
}

}  // namespace

DeathWatch::DeathWatch(TaskService& tasks, Log& log, std::string store, KeyWatch& keys, const Clock& clock,
                       Probe probe)
    : tasks_(tasks),
      log_(log),
      store_(std::move(store)),
      keys_(keys),
      clock_(clock),
      probe_(std::move(probe)) {}

NextSweep DeathWatch::sweep() {
  seen_ = log_.head();
  watched_.clear();
  NextSweep next_sweep;
  std::vector<WatchedAttempt> dead;
  std::vector<WatchedAttempt> timed;
  for (WatchedAttempt& watched : tasks_.watched_attempts()) {
    if (has_died(watched, next_sweep)) {
      dead.push_back(std::move(watched));
      continue;
    }
    watched_.insert(watched.task);
    if (watched.deadline || watched.idle) timed.push_back(std::move(watched));
  }

  // Probe the processes first, and record saved requests second. In the other order, a process could save its
  // `finish` and exit in between, and would count as died.
  record_unrecorded(store_, tasks_, *keys_.secrets());
  for (const WatchedAttempt& watched : dead) {
    AttemptFolder(store_, watched.task, watched.attempt).flush();
    // The count voids the death if another process was attached since the probe.
    tasks_.execute(Exited{.task = watched.task,
                          .attempt = watched.attempt,
                          .reason = reason_of_death(watched),
                          .processes = watched.processes.size(),
                          .start = watched.start});
  }
  // A time that has passed stays in the result until a sweep finds it settled, as the clock may step back.
  const auto has_passed = [&](Time time) {
    next_sweep.deadline = std::min(next_sweep.deadline.value_or(time), time);
    return time <= clock_.now();
  };
  for (const WatchedAttempt& watched : timed) {
    if (watched.deadline && has_passed(*watched.deadline))
      tasks_.alert_if_overdue(watched.task, watched.attempt);
    if (watched.idle && has_passed(end_of_silence(watched)))
      tasks_.alert_of_silence(watched.task, watched.attempt);
  }
  remove_spent_folders();
  return next_sweep;
}

Time DeathWatch::end_of_silence(const WatchedAttempt& watched) const {
  const AttemptFolder folder(store_, watched.task, watched.attempt);
  const Time now = clock_.now();
  const Time plausible = now + 1s;  // What is dated later happened while the clock was ahead.
  std::optional<Time> last = folder.last_sign_of_life(plausible);
  if (watched.started <= plausible) last = std::max(last.value_or(watched.started), watched.started);
  if (!last) folder.note_sign_of_life(now);
  return last.value_or(now) + *watched.idle;
}

void DeathWatch::remove_spent_folders() {
  // An executor whose quality gate failed may go on, and end the same attempt again.
  constexpr Duration kLogKeptAfterFailure = 24h;
  for (const auto& [id, attempt] : AttemptFolder::list(store_)) {
    const AttemptFolder folder(store_, id, attempt);
    const Task task = tasks_.lock().table().task(id);
    if (task.live_run(attempt) != nullptr || folder.is_written()) {
      watched_.insert(id);
      continue;
    }
    const Ending* latest = attempt == task.attempt() ? task.latest_ending(attempt) : nullptr;
    const bool may_go_on = latest != nullptr && latest->state != TaskState::kDone &&
                           clock_.now() < latest->time + kLogKeptAfterFailure;
    if (!folder.remove_output() || !may_go_on) folder.remove();
  }
}

bool DeathWatch::has_died(const WatchedAttempt& watched, NextSweep& next_sweep) const {
  const ProcessId* alive = nullptr;
  for (const ProcessId& process : watched.processes) {
    const Liveness liveness = probe_(process);
    if (liveness == Liveness::kUnknown) return false;  // Then the end of the others would prove nothing.
    if (liveness == Liveness::kAlive) alive = &process;
  }
  if (alive != nullptr) next_sweep.processes.push_back(*alive);
  return alive == nullptr && !watched.processes.empty();
}

bool DeathWatch::has_news() {
  keys_.secrets();  // So that a key is known before an edit can break its file.
  bool news = false;
  const Position head = log_.head();
  log_.read({.filter = {.types = {"task.started", "task.expected", "task.attached", "fleet.*"}},
             .from = seen_ + 1,
             .to = head,
             .limit = 1,
             .archive = ArchiveUse::kNone},
            [&](std::string_view /*lines*/) { return news = true; });
  if (!news && !watched_.empty()) {
    for_each_record(log_,
                    {.filter = ending_events(), .from = seen_ + 1, .to = head, .archive = ArchiveUse::kNone},
                    [&](const Record& record) { news = news || watched_.contains(record.stream()); });
  }
  if (!news) seen_ = head;
  return news;
}

}  // namespace donelog
