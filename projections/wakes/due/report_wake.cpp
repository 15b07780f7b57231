#include "projections/wakes/due/report_wake.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/unicode.h"
#include "projections/tasks/commands/transaction.h"
#include "projections/tasks/model/endings.h"

namespace donelog {
namespace {

const Transition& transition_for(const WakeReport& report) {
  if (report.outcome == Outcome::kFailed) return report.parked ? debts::kPark : debts::kFail;
  return report.outcome == Outcome::kSent ? debts::kSend : debts::kDoubt;
}

// A person has nothing to do about a success, or about the last turn of an agent that is over. They need no
// reminder of any turn.
std::vector<Change> after_notice(const Task& task, const Moved& built) {
  const auto was_told = [&](const Ending& ending) {
    return ending.debt.wake == built.wake && ending.escalations.empty();
  };
  const auto is_waiting = [&](const Ending& ending) {
    return was_told(ending) && ending.alert == Alert::kTurnEnded && task.live_run(ending.attempt) != nullptr;
  };
  const auto is_settled = [&](const Ending& ending) {
    return was_told(ending) && !is_waiting(ending) &&
           (ending.state == TaskState::kDone || ending.alert == Alert::kTurnEnded);
  };
  std::vector<Change> changes;
  if (auto closed = move_debts(task, debts::kAcknowledge, is_settled)) {
    closed->by = "its notice";
    changes.emplace_back(std::move(*closed));
  }
  for (const Ending* ending : task.open_endings()) {
    if (is_waiting(*ending)) changes.emplace_back(waive_reminder(*ending, "a person was told"));
  }
  return changes;
}

}  // namespace

Moved decide(const Task& task, const WakeReport& report, const Moved& built, Time now) {
  Moved outcome = moved_by(transition_for(report), report.detail);
  outcome.wake = built.wake;
  outcome.reminder = built.reminder;
  outcome.escalation = built.escalation;
  outcome.collector = built.collector;
  outcome.failures = built.failures;
  outcome.receipt = report.receipt;
  outcome.term = built.term;
  outcome.suspect = built.suspect;
  if (report.outcome == Outcome::kFailed) {
    outcome.failures += 1;
    outcome.retry_at = now + std::min(report.retry_in, kLongestRetryDelay);
  }
  // An ending that was held or requeued meanwhile stays so. A closed one is cited for the record.
  for (const Ref& ref : built.endings) {
    const auto ending = std::ranges::find(task.endings, ref, &Ending::ref);
    if (ending == task.endings.end() || !ending->is_open() || built.escalation ||
        ending->debt.wake == built.wake)
      outcome.endings.push_back(ref);
  }
  return outcome;
}

void carry_out(Transaction& transaction, const WakeReport& report) {
  const auto parts = transaction.table().wakes().parts_of(report.wake);
  if (parts.empty()) throw Error(Code::kNotFound, fmt::format("there is no wake {}", in_quotes(report.wake)));
  transaction.run([&] {
    for (const WakePart& part : parts) {
      // Proof that a wake went out may come after it was called uncertain.
      const bool settles = part.step == Step::kUncertain && report.outcome == Outcome::kSent;
      if (part.step != Step::kBuilt && !settles) continue;
      // The caller's pickup lock is this machine's, so it does not prove that another machine's runner has
      // died.
      if (transaction.fleet().knows_fleet() && part.stamp.writer != transaction.writer()) continue;
      for (Moved& built : intents_of(transaction.log(), part)) {
        if (part.stamp.term > 0) built.term = part.stamp.term;
        const Task task = transaction.task(part.task, std::span<const Ref>(built.endings));
        transaction.add(part.task, decide(task, report, built, transaction.now()));
        if (report.to_person && report.outcome == Outcome::kSent && !built.escalation)
          transaction.add(
              part.task,
              after_notice(transaction.task(part.task, std::span<const Ref>(built.endings)), built));
      }
    }
  });
}

}  // namespace donelog
