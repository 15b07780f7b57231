#include "projections/tasks/commands/exited.h"

#include <algorithm>

#include "projections/tasks/commands/transaction.h"
#include "projections/tasks/model/endings.h"
#include "projections/tasks/model/local_part.h"

namespace donelog {

std::vector<Change> decide(const Task& task, const Exited& exited, std::string_view writer, Time now) {
  const auto named =
      std::ranges::find(task.runs, Ref{std::string(source_of(writer)), exited.start}, &Run::ref);
  const Run* run = named != task.runs.end() ? &*named : own_run(task, exited.attempt, writer);
  if (run == nullptr || run->is_expected || !task.is_live(*run)) return {};
  if (exited.processes && *exited.processes != run->processes.size()) return {};
  return as_new(local_part(task, exited.attempt, run, writer),
                {exited.state,
                 {.reason = exited.reason,
                  .ts = now,
                  .attempt = exited.attempt,
                  .sha256 = content_digest({.state = exited.state, .reason = exited.reason})}});
}

Finished carry_out(Transaction& transaction, const Exited& exited) {
  if (exited.state != TaskState::kDied) parse_ending(name_of(exited.state));
  const auto& facts = transaction.run([&] {
    transaction.bring(exited.output);
    transaction.add(exited.task, decide(transaction.known_task(exited.task), exited, transaction.writer(),
                                        transaction.now()));
  });
  for (const Fact& fact : facts) {
    if (fact.task != exited.task) throw transaction.reused();
    if (std::holds_alternative<Ended>(fact.change))
      return {exited.task, exited.attempt, exited.state, fact.position};
  }
  const Ending* ending = transaction.task(exited.task).latest_ending(exited.attempt);
  return {exited.task, exited.attempt, ending != nullptr ? ending->state : TaskState::kRunning,
          ending != nullptr ? ending->position : Position{}, /*duplicate=*/true};
}

}  // namespace donelog
