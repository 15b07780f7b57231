#include "projections/tasks/model/debt.h"

#include <algorithm>

namespace donelog {

std::optional<Outcome> outcome_of(Step step) {
  if (step == Step::kSent) return Outcome::kSent;
  if (step == Step::kFailed) return Outcome::kFailed;
  return step == Step::kUncertain ? std::optional(Outcome::kUncertain) : std::nullopt;
}

bool awaits_first_wake(const Debt& debt) {
  return debts::kWantingWake.contains(debt.pickup) && debt.round == Round::kFirst;
}

Queue queue_of(const Debt& debt) {
  if (debt.pickup == Pickup::kOwed || debt.pickup == Pickup::kParked)
    return debt.wake.empty() ? Queue::kFirstTries : retry_queue(debt.round, debt.suspect);
  if (debts::kWoken.contains(debt.pickup) && debt.round == Round::kFirst && !debt.waives_reminder)
    return Queue::kReminders;
  return debt.pickup == Pickup::kAdopted ? Queue::kAdopted : Queue::kNone;
}

Queue retry_queue(Round round, bool suspect) {
  return kRetryQueues.at(2 * static_cast<std::size_t>(round) + (suspect ? 1 : 0));
}

bool is_retry(Queue queue) {
  return std::ranges::count(kRetryQueues, queue) > 0;
}

}  // namespace donelog
