#include "projections/tasks/model/task.h"

#include <algorithm>
#include <tuple>

namespace donelog {

Stamp stamp_of(const Fact& fact) {
  const auto* moved = std::get_if<Moved>(&fact.change);
  return {moved != nullptr ? moved->term.value_or(0) : 0, fact.clock, writer_of(fact.ref)};
}

const Debt* Ending::debt_in(Round round, std::string_view collector) const {
  if (round != Round::kEscalation) return &debt;
  const auto found = std::ranges::find(escalations, collector, &Debt::collector);
  return found == escalations.end() ? nullptr : &*found;
}

Queue queue_of(const Ending& ending) {
  const Queue queue = queue_of(ending.debt);
  const bool waits = queue == Queue::kFirstTries && ending.waits_for_members() && !ending.debt.is_requeued;
  return waits ? Queue::kFanOuts : queue;
}

EndingGroup group_of(const Ending& first, std::uint64_t count) {
  const Debt& debt = first.debt;
  const Queue queue = queue_of(first);
  EndingGroup group{{queue, debt.pickup, first.state, first.team,
                     queue == Queue::kFanOuts ? first.fan_out : "", debt.collector},
                    count,
                    first.position,
                    first.opened(),
                    debt.since,
                    debt.moved};
  for (const Debt& escalation : first.escalations) {
    group.escalations.push_back({escalation.collector, queue_of(escalation)});
    group.moved = std::max(group.moved, escalation.moved);
  }
  return group;
}

Attempt Task::attempt() const {
  return std::max(endings.empty() ? Attempt{} : endings.back().attempt,
                  runs.empty() ? Attempt{} : runs.back().attempt);
}

TaskState Task::state() const {
  if (const Run* live = live_run(attempt()))
    return live->is_expected ? TaskState::kExpected : TaskState::kRunning;
  const Ending* latest = latest_ending(attempt());
  return latest != nullptr ? latest->state : TaskState::kUnknown;
}

std::string Task::team() const {
  const auto has_team = [](const auto& each) { return !each.team.empty(); };
  const auto run = std::find_if(runs.rbegin(), runs.rend(), has_team);
  const auto ending = std::find_if(endings.rbegin(), endings.rend(), has_team);
  if (run != runs.rend() && (ending == endings.rend() || run->attempt >= ending->attempt)) return run->team;
  return ending != endings.rend() ? ending->team : "";
}

const Run* Task::run(Attempt of) const {
  const auto found = std::ranges::find(runs.rbegin(), runs.rend(), of, &Run::attempt);
  return found == runs.rend() ? nullptr : &*found;
}

const Run* Task::run_cited(const std::optional<Ref>& start, Attempt of) const {
  const auto cited = std::ranges::find_if(runs, [&](const Run& each) { return each.ref == start; });
  return cited != runs.end() ? &*cited : run(of);
}

bool Task::is_live(const Run& run) const {
  return !run.is_cited && (run.had_process || std::ranges::none_of(endings, [&](const Ending& e) {
                             return e.attempt == run.attempt && e.occasion == Occasion::kEnding && !e.start;
                           }));
}

std::vector<const Run*> Task::runs_before(Attempt of) const {
  std::vector<const Run*> found;
  for (const Run& run : runs) {
    if (run.attempt < of && !run.processes.empty()) found.push_back(&run);
  }
  return found;
}

const Run* Task::live_run(Attempt of) const {
  const auto live =
      std::find_if(runs.rbegin(), runs.rend(), [&](const Run& r) { return r.attempt == of && is_live(r); });
  return live == runs.rend() ? nullptr : &*live;
}

const Ending* Task::latest_ending(Attempt of) const {
  const auto ends = [&](const Ending& e) {
    return e.has_arrived() && e.attempt == of && e.occasion == Occasion::kEnding;
  };
  const auto gives_way = [&](const Ending& death) {
    return death.state == TaskState::kDied && std::ranges::any_of(endings, [&](const Ending& e) {
             return ends(e) && e.state != TaskState::kDied && e.start == death.start;
           });
  };
  const auto latest = std::find_if(endings.rbegin(), endings.rend(),
                                   [&](const Ending& e) { return ends(e) && !gives_way(e); });
  return latest == endings.rend() ? nullptr : &*latest;
}

std::vector<const Ending*> Task::open_endings() const {
  std::vector<const Ending*> open;
  for (const Ending& ending : endings) {
    if (ending.is_open()) open.push_back(&ending);
  }
  std::ranges::sort(open, {}, [](const Ending* e) { return std::tie(e->clock, e->ref); });
  return open;
}

std::vector<EndingGroup> Task::open_groups() const {
  std::vector<EndingGroup> groups = backlog;
  for (const Ending& ending : endings) {
    if (ending.is_open()) groups.push_back(group_of(ending));
  }
  return groups;
}

std::uint64_t Task::open_count() const {
  std::uint64_t count = 0;
  for (const EndingGroup& group : open_groups()) count += group.count;
  return count;
}

Pickup Task::pickup() const {
  if (const auto open = open_endings(); !open.empty()) return open.back()->debt.pickup;
  if (!backlog.empty()) return std::ranges::max(backlog, {}, &EndingGroup::first).pickup;
  if (const Ending* latest = latest_ending(attempt())) return latest->debt.pickup;
  return !endings.empty() && endings.back().has_arrived() ? endings.back().debt.pickup : Pickup::kNone;
}

std::optional<WatchedAttempt> watched_attempt_of(const Task& task, const Run& run) {
  // Nobody waits for an attempt that has been replaced, but its death is still an ending.
  const auto deadline = run.attempt == task.attempt() ? run.deadline : std::nullopt;
  const auto idle = run.attempt == task.attempt() ? run.idle : std::nullopt;
  if ((!deadline && !idle && run.processes.empty()) || !task.is_live(run)) return std::nullopt;
  return WatchedAttempt{task.id, run.attempt, run.processes, deadline, run.ref.id, run.time, idle};
}

std::string short_digest(std::string_view sha256) {
  return std::string(sha256.substr(0, 16));
}

}  // namespace donelog
