#include "projections/tasks/commands/beat.h"

#include "projections/tasks/commands/transaction.h"
#include "projections/tasks/model/local_part.h"

namespace donelog {

Heard carry_out(Transaction& transaction, const SignOfLife& sign) {
  const Task& task = transaction.known_task(sign.task);
  const Attempt attempt = sign.attempt.value_or(current_attempt(task, transaction.writer()));
  const Run* run = own_run(task, attempt, transaction.writer());
  const auto folder = transaction.folder_of(sign.task, attempt);
  if (run == nullptr || !task.is_live(*run)) {
    const Ending* ending = task.latest_ending(attempt);
    return {.task = sign.task,
            .attempt = attempt,
            .cancelled = ending != nullptr && ending->state == TaskState::kCancelled};
  }
  if (!run->idle || !folder) return {.task = sign.task, .attempt = attempt, .running = !run->is_expected};
  folder->note_sign_of_life(transaction.now());
  return {sign.task, attempt, run->idle, /*running=*/true};
}

}  // namespace donelog
