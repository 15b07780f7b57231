#include "projections/tasks/model/local_part.h"

#include <algorithm>
#include <tuple>

namespace donelog {
namespace {

// The last of the attempt's runs that have the highest score. Null if that is 0.
template <class Score>
const Run* best_run(const Task& task, Attempt attempt, const Score& score_of) {
  const Run* best = nullptr;
  int highest = 1;
  for (const Run& run : task.runs) {
    const int score = run.attempt == attempt ? score_of(run) : 0;
    if (score >= highest) std::tie(best, highest) = std::tuple(&run, score);
  }
  return best;
}

bool has_a_process(const Task& task, Attempt attempt) {
  return std::ranges::any_of(task.runs,
                             [&](const Run& run) { return run.attempt == attempt && run.had_process; });
}

}  // namespace

const Run* own_run(const Task& task, Attempt attempt, std::string_view writer) {
  return best_run(task, attempt, [&](const Run& run) {
    if (run.ref.source != source_of(writer)) return 0;
    if (writer_of(run.ref) == writer) return 3;
    return task.is_live(run) ? 2 : 1;
  });
}

Attempt current_attempt(const Task& task, std::string_view writer) {
  Attempt own{};
  for (const Run& run : task.runs) {
    if (run.ref.source == source_of(writer)) own = run.attempt;
  }
  for (const Ending& ending : task.endings) {
    if (ending.ref.source == source_of(writer)) own = std::max(own, ending.attempt);
  }
  const Run* run = own_run(task, own, writer);
  const bool stays =
      (run != nullptr && !run->is_expected && task.is_live(*run)) || has_a_process(task, task.attempt());
  return own != Attempt{} && stays ? own : task.attempt();
}

const Run* run_to_end(const Task& task, Attempt attempt, bool is_named, std::string_view writer) {
  if (const Run* own = own_run(task, attempt, writer); own != nullptr || !is_named) return own;
  return best_run(task, attempt, [&](const Run& run) {
    if (!run.had_process) return 0;
    return task.is_live(run) ? 2 : 1;
  });
}

Task local_part(const Task& task, Attempt attempt, const Run* run, std::string_view writer) {
  const std::optional<Ref> start =
      run != nullptr && !run->is_expected ? std::optional(run->ref) : std::nullopt;
  const auto is_own = [&](const Ref& ref) { return ref.source == source_of(writer); };
  const auto would_settle = [&](const Ending& alert) {
    const auto overdue = std::ranges::find(task.runs, alert.start.value_or(Ref{}), &Run::ref);
    return alert.start == start || overdue == task.runs.end() || (!start && !overdue->had_process);
  };
  const auto belongs = [&](const Ending& ending) {
    if (!ending.has_arrived()) return false;
    if (ending.attempt != attempt || ending.occasion == Occasion::kQuarantine || ending.reopens)
      return is_own(ending.ref);
    return ending.occasion == Occasion::kAlert ? would_settle(ending)
                                               : is_own(ending.ref) && ending.start == start;
  };

  Task part{.id = task.id, .clock = task.clock, .old_wake = task.old_wake};
  std::ranges::copy_if(task.endings, std::back_inserter(part.endings), belongs);
  std::ranges::copy_if(task.runs, std::back_inserter(part.runs), [&](const Run& each) {
    return each.attempt == attempt ? &each == run : is_own(each.ref);
  });
  const Run* other = task.run(attempt);
  if (run == nullptr && (other != nullptr || part.attempt() < attempt)) {
    part.runs.insert(std::ranges::upper_bound(part.runs, attempt, {}, &Run::attempt),
                     Run{.attempt = attempt,
                         .time = Time::min(),
                         .has_schedule = other != nullptr && other->has_schedule});
  }
  return part;
}

}  // namespace donelog
