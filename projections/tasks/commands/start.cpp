#include "projections/tasks/commands/start.h"

#include "projections/tasks/model/attempts.h"
#include "projections/tasks/model/endings.h"
#include "projections/tasks/model/local_part.h"

namespace donelog {

Running carry_out(Transaction& request, const Start& start) {
  check_task_id(start.task);
  const Task& task = request.task(start.task);
  const auto& facts = request.run([&] {
    request.add(start.task, decide(task, start, request.now()));
    if (const auto oldest = run_to_give_up(task, request.writer()))
      request.add(start.task, decide(task, *oldest, request.writer(), request.now()));
  });
  const Fact& fact = facts.at(0);
  const auto* started = std::get_if<Started>(&fact.change);
  if (started == nullptr || fact.task != start.task) throw request.reused();
  Running running{start.task, started->attempt, fact.position, started->wake.value_or(true)};
  for (const Run* run : task.runs_before(started->attempt)) running.overlaps.push_back(run->attempt);
  return running;
}

Running carry_out(Transaction& request, const Attach& attach) {
  const Task& task = request.known_task(attach.task);
  Attempt attempt = attach.attempt.value_or(current_attempt(task, request.writer()));
  const auto& facts = request.run([&] {
    if (auto attached = decide(task, attach, request.writer()))
      request.add(attach.task, std::move(*attached));
  });
  for (const Fact& fact : facts) {
    const auto* attached = std::get_if<Attached>(&fact.change);
    if (attached == nullptr || fact.task != attach.task) throw request.reused();
    attempt = attached->attempt;
  }
  const Run* run = own_run(task, attempt, request.writer());
  return {attach.task, attempt, run != nullptr ? run->position : Position{}, run == nullptr || run->wake};
}

}  // namespace donelog
