#include "projections/tasks/commands/requeue.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/unicode.h"
#include "projections/tasks/commands/moves.h"
#include "projections/tasks/commands/transaction.h"
#include "projections/tasks/model/endings.h"

namespace donelog {

std::optional<Moved> decide_requeue(const Task& task, const DebtTest& is_stranded, const Requeue& requeue) {
  if (task.open_endings().empty()) {
    throw Error(Code::kNotFound,
                fmt::format("{} has no unacknowledged ending to wake for", printable(task.id)),
                "See what needs the collector: donelog inbox");
  }
  return move_debts(task, debts::kRequeue, [&](const Ending& ending) {
    if (!is_selected(ending.team, requeue.teams)) return false;
    if (!requeue.only.empty() && std::ranges::count(requeue.only, ending.position) == 0) return false;
    if (is_stranded(ending.debt)) return true;
    if (ending.debt.pickup == Pickup::kBuilt) {
      throw Error(
          Code::kConflict, fmt::format("a wake for {} is being sent now", printable(task.id)),
          "Wait for its outcome. If the runner has died, `donelog pickup --once` marks it uncertain.");
    }
    return queue_of(ending) != Queue::kFirstTries;
  });
}

std::vector<Requeued> carry_out(Transaction& transaction, const Requeue& requeue) {
  if (requeue.tasks.empty())
    throw Error(Code::kInvalid, "name a task to wake for", "See the choices: donelog inbox");
  std::vector<Requeued> answers;
  std::set<std::string> tasks;
  for (const std::string& task : requeue.tasks) {
    refuse_own(task, requeue.executor, "wake the collector for");
    if (tasks.insert(task).second) answers.push_back({task});
  }
  const auto is_stranded = [&](const Debt& debt) {
    const FleetState& fleet = transaction.fleet();
    const std::string& writer = debt.stamp.writer;
    if (!fleet.knows_fleet() || writer == transaction.writer() || writer == fleet.sending_writer())
      return false;
    return debt.pickup == Pickup::kBuilt || fleet.awaited_for(writer, debt.since);
  };
  const auto moved = run_moves(transaction, Step::kRequeued, tasks, [&] {
    for (const Requeued& answer : answers) {
      transaction.known_task(answer.task);
      if (auto again = decide_requeue(transaction.task(answer.task, Selection{}), is_stranded, requeue))
        transaction.add(answer.task, std::move(*again));
    }
  });
  for (Requeued& answer : answers) answer.duplicate = !moved.contains(answer.task);
  return answers;
}

}  // namespace donelog
