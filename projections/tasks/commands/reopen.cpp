#include "projections/tasks/commands/reopen.h"

#include <algorithm>

#include "projections/tasks/commands/moves.h"
#include "projections/tasks/commands/transaction.h"

namespace donelog {

OpenAgain carry_out(Transaction& transaction, const Reopen& reopen) {
  transaction.known_task(reopen.task);
  refuse_own(reopen.task, reopen.executor, "reopen");
  const Fact original = ending_at(transaction.log(), reopen.task, reopen.position);
  const auto& ended = std::get<Ended>(original.change);
  const Reopened reopened = ended.reopens.value_or(Reopened{original.ref, ended.state});
  const Task task = transaction.task(reopen.task, Selection{});
  const auto open = std::ranges::find_if(task.endings, [&](const Ending& ending) {
    return ending.is_open() && ending.reopens.value_or(ending.ref) == reopened.ending;
  });
  const auto& facts = transaction.run([&] {
    if (open != task.endings.end()) return;
    // An ending that 0.1.0 recorded has its team only in task state.
    const auto known = std::ranges::find(task.endings, original.ref, &Ending::ref);
    transaction.add(reopen.task, Ended{.state = ended.state,
                                       .attempt = ended.attempt,
                                       .callback_context = ended.callback_context,
                                       .occasion = Occasion::kReopening,
                                       .alert = ended.alert,
                                       .team = known != task.endings.end() ? known->team : ended.team,
                                       .duration = ended.duration,
                                       .reopens = reopened});
  });
  if (facts.empty()) return {reopen.task, open->position, /*duplicate=*/true};
  const auto* recorded = std::get_if<Ended>(&facts[0].change);
  if (recorded == nullptr || !recorded->reopens || recorded->reopens->ending != reopened.ending)
    throw transaction.reused();
  return {reopen.task, facts[0].position};
}

}  // namespace donelog
