#include <algorithm>
#include <set>
#include <span>
#include <tuple>

#include "projections/tasks/model/task.h"

namespace donelog {
namespace {

// A late repeat from further back than these counts as new, which errs on the side of being seen.
constexpr std::uint32_t kAttemptsKept = 16;
constexpr std::size_t kContentsKept = 8;
// The open endings that a task holds besides each attempt's latest. Older ones go to its backlog.
constexpr std::size_t kOpenEndingsKept = 20;

// The ending that a fact cites, or null if it is closed and forgotten. One from another writer may not have
// arrived yet, so a place is kept for it.
Ending* cited(Task& task, const Ref& ending, const Fact& by) {
  const auto found = std::ranges::find(task.endings, ending, &Ending::ref);
  if (found != task.endings.end()) return &*found;
  if (writer_of(ending) == writer_of(by.ref)) return nullptr;
  return &task.endings.emplace_back(Ending{.ref = ending});
}

void move_debt(Debt& debt, Debt to) {
  const auto rank = [](const Debt& d) {
    return rank_of(d.pickup, d.stamp.term, d.stamp.clock, d.stamp.writer);
  };
  if (rank(to) >= rank(debt)) debt = std::move(to);
}

void take_step(Ending& ending, const Debt& to) {
  if (to.round != Round::kEscalation) {
    ending.first_moved = std::min(ending.first_moved.value_or(to.since), to.since);
    return move_debt(ending.debt, to);
  }
  const auto escalation = std::ranges::lower_bound(ending.escalations, to.collector, {}, &Debt::collector);
  const bool is_known = escalation != ending.escalations.end() && escalation->collector == to.collector;
  is_known ? move_debt(*escalation, to) : void(ending.escalations.insert(escalation, to));
}

void add_content(Ending& ending, const std::string& sha256) {
  if (sha256.empty()) return;
  if (ending.contents.size() == kContentsKept) ending.contents.erase(ending.contents.begin());
  ending.contents.push_back(short_digest(sha256));
}

void apply(Task& task, const Fact& fact, const Started& started) {
  Run run{started.attempt,
          fact.ref,
          fact.clock,
          fact.position,
          fact.time,
          started.team,
          !started.schedule_id.empty()};
  if (started.process) run.processes.push_back(*started.process);
  run.had_process = started.process.has_value();
  run.deadline = started.deadline;
  run.wake = started.wake.value_or(true);
  run.chain = started.chain.value_or(0);
  run.fan_out = started.group;
  run.idle = started.idle;
  run.is_expected = started.is_expected;
  // A retry that 0.1.0 recorded does not name the team that it inherits.
  for (const Run& earlier : task.runs) {
    if (started.team.empty() && !earlier.team.empty() && writer_of(earlier.ref) == writer_of(run.ref))
      run.team = earlier.team;
  }
  task.runs.push_back(std::move(run));
}

Run* run_of(Task& task, const std::optional<Ref>& start) {
  const auto run = std::ranges::find_if(task.runs, [&](const Run& r) { return r.ref == start; });
  return run == task.runs.end() ? nullptr : &*run;
}

void apply(Task& task, const Fact& fact, const DeadlineMoved& moved) {
  Run* run = run_of(task, moved.start);
  if (run == nullptr) return;
  run->time = std::min(run->time, fact.time);
  if (run->deadline) run->deadline = std::min(*run->deadline, moved.deadline);
}

void apply(Task& task, const Fact& /*fact*/, const Attached& attached) {
  if (Run* run = run_of(task, attached.start)) {
    run->processes.push_back(attached.process);
    run->had_process = true;
  }
}

void apply(Task& task, const Fact& fact, const FileRead& file) {
  if (file.kind == FileKind::kWakeBuilt)
    task.old_wake = std::max(task.old_wake, std::optional(std::min(file.modified, fact.time)));
}

void apply(Task& task, const Fact& fact, const ResultWritten& result) {
  Ending* ending = result.repeats ? cited(task, *result.repeats, fact) : nullptr;
  if (ending == nullptr) return;
  add_content(*ending, result.sha256);
  ending->repeat = fact.position;
  // A bare marker is often followed by the result that says why. A restored store can add one reason to it
  // and have lost another, and then the digests decide, so that the order of arrival does not.
  const bool has_reason = !result.reason_digest.empty();
  if (ending->reason_digest.empty() ? has_reason || result.report_path
                                    : has_reason && result.reason_digest < ending->reason_digest) {
    ending->reason_digest = result.reason_digest;
    ending->text = fact.position;
  }
  ending->callback_context = std::min(ending->callback_context, result.callback_context);
}

void apply(Task& task, const Fact& fact, const HeldBack& held) {
  auto hold = std::ranges::lower_bound(task.holds, held.cause, {}, &Hold::cause);
  if (hold == task.holds.end() || hold->cause != held.cause) hold = task.holds.insert(hold, {held.cause});
  hold->clock = std::max(hold->clock, fact.clock);
}

void take_from_run(Ending& ending, Run& run) {
  ending.chain = run.chain;
  if (ending.occasion == Occasion::kAlert && !is_of_waiting_agent(ending.alert))
    ending.alert == Alert::kIdle ? run.idle.reset() : run.deadline.reset();
  // Another writer's start may arrive before its ending in one store, and after it in the next.
  if (run.is_expected || writer_of(run.ref) != writer_of(ending.ref)) return;
  // The endings that 0.1.0 recorded say neither of these.
  if (ending.team.empty()) ending.team = run.team;
  if (!ending.duration && ending.time >= run.time)
    ending.duration = std::chrono::floor<std::chrono::milliseconds>(ending.time - run.time);
}

void apply(Task& task, const Fact& fact, const Ended& ended) {
  const auto awaited = std::ranges::find(task.endings, fact.ref, &Ending::ref);
  Ending& ending =
      awaited != task.endings.end() ? *awaited : task.endings.emplace_back(Ending{.ref = fact.ref});
  ending.clock = fact.clock;
  ending.position = fact.position;
  ending.time = fact.time;
  ending.attempt = ended.attempt;
  ending.state = ended.state;
  ending.occasion = ended.occasion;
  ending.from_file = ended.file.has_value();
  ending.start = ended.start;
  ending.unproven = ended.unproven;
  ending.alert = ended.alert;
  ending.team = ended.team.value_or("");
  ending.fan_out = ended.group;
  ending.duration = ended.duration;
  if (ended.reopens) ending.reopens = ended.reopens->ending;
  if (Run* run = run_of(task, ended.start)) take_from_run(ending, *run);
  ending.callback_context = std::min(ending.callback_context, ended.callback_context);
  if (const Run* run = task.run_cited(ended.start, ended.attempt)) ending.started = run->position;
  if (!ended.reopens && (!ended.reason_digest.empty() || ended.occasion != Occasion::kEnding ||
                         (ended.report && ending.text == Position{}))) {
    ending.reason_digest = ended.reason_digest;
    ending.text = fact.position;
  }
  add_content(ending, ended.sha256);
  move_debt(ending.debt,
            {.pickup = ended.pickup, .since = fact.time, .stamp = stamp_of(fact), .moved = fact.position});
}

void apply(Task& task, const Fact& fact, const Moved& moved) {
  const Debt debt{.pickup = moved.pickup,
                  .wake = moved.wake,
                  .collector = moved.collector,
                  .round = moved.round(),
                  .is_requeued = moved.step == Step::kRequeued,
                  .waives_reminder = moved.waives_reminder,
                  .suspect = moved.suspect == true,
                  .failures = moved.failures,
                  .retry_at = moved.retry_at,
                  .since = fact.time,
                  .stamp = stamp_of(fact),
                  .moved = fact.position};
  std::set<Ref> left(moved.endings.begin(), moved.endings.end());
  for (Ending& ending : task.endings) {
    if (left.erase(ending.ref) > 0) take_step(ending, debt);
  }
  for (const Ref& ref : left) {
    if (Ending* ending = cited(task, ref, fact)) take_step(*ending, debt);
  }
}

// An ending precedes each fact that cites it. So once its writer is past that fact's clock, the ending is not
// on its way, but was closed and forgotten.
void drop_places(Task& task, const Fact& fact) {
  std::erase_if(task.endings, [&](const Ending& place) {
    const auto is_passed = [&](const Debt& debt) {
      return debt.stamp.clock != 0 && debt.stamp.clock <= fact.clock;
    };
    return !place.has_arrived() &&
           (is_passed(place.debt) || std::ranges::any_of(place.escalations, is_passed)) &&
           writer_of(place.ref) == writer_of(fact.ref);
  });
}

// Whether a later one says all that the ending at `index` does about its attempt. What is kept thus depends
// only on which facts have arrived, and not on their order.
bool is_outdated(const std::vector<Ending>& endings, std::size_t index) {
  const Ending& ending = endings[index];
  for (const Ending& later : std::span(endings).subspan(index + 1)) {
    if (later.attempt != ending.attempt) break;
    // The last of an attempt stays even if it is an alert, since it may be all that is known of the task.
    if (ending.occasion != Occasion::kEnding) return true;
    if (later.occasion == Occasion::kEnding && later.start == ending.start &&
        writer_of(later.ref) == writer_of(ending.ref)) {
      return true;
    }
  }
  return false;
}

bool is_recent(Attempt attempt, Attempt newest) {
  return number(newest) - number(attempt) < kAttemptsKept;
}

// Whether the rules need the ending at `index`, even once it is closed.
bool is_current(const Task& task, std::size_t index) {
  const Ending& ending = task.endings[index];
  return !ending.has_arrived() ||
         (is_recent(ending.attempt, task.attempt()) && !is_outdated(task.endings, index));
}

// Removes and returns the chosen endings. `chosen` is asked about each index, from the last, before any is
// removed.
std::vector<Ending> take_endings(Task& task, const std::function<bool(std::size_t)>& chosen) {
  std::vector<bool> goes(task.endings.size());
  for (std::size_t index = goes.size(); index-- > 0;) goes[index] = chosen(index);
  std::vector<Ending> taken;
  std::erase_if(task.endings, [&](Ending& ending) {
    if (!goes[static_cast<std::size_t>(&ending - task.endings.data())]) return false;
    taken.push_back(std::move(ending));
    return true;
  });
  return taken;
}

// An expectation gives way to a start of its attempt, and to a later expectation.
void drop_expectations(Task& task) {
  if (std::ranges::none_of(task.runs, &Run::is_expected)) return;
  const std::vector<Run> all = task.runs;
  std::erase_if(task.runs, [&](const Run& run) {
    return run.is_expected && std::ranges::any_of(all, [&](const Run& other) {
             return other.attempt == run.attempt &&
                    (!other.is_expected || std::tie(other.clock, other.ref) > std::tie(run.clock, run.ref));
           });
  });
}

void tidy(Task& task) {
  drop_expectations(task);
  std::ranges::sort(task.runs, {}, [](const Run& r) { return std::tie(r.attempt, r.clock, r.ref); });
  sort_endings(task);
  for (Run& run : task.runs) {
    run.is_cited = run.is_cited || std::ranges::any_of(task.endings, [&](const Ending& e) {
                     return e.occasion == Occasion::kEnding && e.start == run.ref;
                   });
    if (!run.is_cited) continue;
    run.processes.clear();
    run.deadline.reset();
    run.idle.reset();
  }
  std::erase_if(task.runs, [newest = task.attempt()](const Run& run) {
    return run.processes.empty() && !is_recent(run.attempt, newest);
  });
  take_endings(task,
               [&](std::size_t index) { return !task.endings[index].is_open() && !is_current(task, index); });
}

}  // namespace

void sort_endings(Task& task) {
  const auto order = [](const Ending& e) { return std::tie(e.attempt, e.clock, e.ref); };
  if (!std::ranges::is_sorted(task.endings, {}, order)) std::ranges::sort(task.endings, {}, order);
}

std::vector<Ending> take_surplus(Task& task) {
  if (task.endings.size() <= kOpenEndingsKept) return {};
  std::size_t others = 0;
  return take_endings(
      task, [&](std::size_t index) { return !is_current(task, index) && ++others > kOpenEndingsKept; });
}

Task evolve(Task task, const Fact& fact) {
  task.id = fact.task;
  task.clock = std::max(task.clock, fact.clock);
  std::visit([&](const auto& change) { apply(task, fact, change); }, fact.change);
  drop_places(task, fact);
  tidy(task);
  return task;
}

}  // namespace donelog
