#include "projections/tasks/commands/acknowledge.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "engine/base/unicode.h"
#include "projections/tasks/model/endings.h"
#include "projections/tasks/model/local_part.h"

namespace donelog {
namespace {

void refuse_own(const std::string& task, const std::string& executor, std::string_view verb) {
  if (task != executor) return;
  throw Error(Code::kInvalid, fmt::format("an executor cannot {} its own task, {}", verb, printable(task)),
              "Leave that to the collector, which runs with no DONELOG_TASK.");
}

// Runs a request that moves `tasks` by `step`, and returns those that it moved.
std::set<std::string> run_moves(Transaction& request, Step step, const std::set<std::string>& tasks,
                                const std::function<void()>& decide) {
  std::set<std::string> moved;
  for (const Fact& fact : request.run(decide)) {
    const auto* move = std::get_if<Moved>(&fact.change);
    if (move == nullptr || move->step != step || !tasks.contains(fact.task)) throw request.reused();
    moved.insert(fact.task);
  }
  return moved;
}

std::vector<WakePart> parts_of_known_wake(const Transaction& request, const std::string& wake) {
  check_name("wake id", wake);
  auto parts = request.table().parts_of(wake);
  if (parts.empty()) {
    throw Error(Code::kNotFound, fmt::format("there is no wake {}", in_quotes(wake)),
                "Copy the command from the end of the wake's prompt, or see `donelog inbox`.");
  }
  // A retry that may have gone out is the one that the collector read. What it left out has not been seen.
  const auto has_failed = [](const WakePart& part) { return part.step == Step::kFailed; };
  if (!std::ranges::all_of(parts, has_failed)) std::erase_if(parts, has_failed);
  return parts;
}

void acknowledge_part(Transaction& request, const std::string& wake, const WakePart& part) {
  for (const Moved& intent : intents_of(request.log(), part)) {
    const Task task = request.task(part.task, std::span<const Ref>(intent.endings));
    if (auto ack = decide_wake_ack(task, wake, intent.endings)) request.add(part.task, std::move(*ack));
  }
}

void acknowledge_target(Transaction& request, const AckTarget& target) {
  request.known_task(target.task);
  // With no position, it clears one ending or lists a few.
  Selection covered{.limit = 1};
  if (target.through)
    covered = {.goes_on = [&](const Ending& ending) { return ending.position <= *target.through; }};
  if (auto ack = decide(request.task(target.task, covered), target))
    request.add(target.task, std::move(*ack));
}

std::vector<Acknowledged> acknowledge_adopted(Transaction& request, const std::string& executor) {
  constexpr std::size_t kTasksAtOnce = 1000;
  const auto& facts = request.run([&] {
    std::set<std::string> tasks;
    for (const Urgency urgency : {Urgency::kFailures, Urgency::kSuccesses}) {
      request.table().each_waiting(Queue::kAdopted, urgency,
                                   [&](Position /*first*/, const std::string& task) {
                                     if (task != executor && tasks.size() < kTasksAtOnce) tasks.insert(task);
                                     return tasks.size() < kTasksAtOnce;
                                   });
    }
    for (const std::string& task : tasks)
      request.add(task, decide_adopted_ack(request.task(task, in_queue(Queue::kAdopted))).value());
  });
  std::vector<Acknowledged> answers;
  for (const Fact& fact : facts) {
    const auto* moved = std::get_if<Moved>(&fact.change);
    if (moved == nullptr || moved->step != Step::kAcked) throw request.reused();
    if (answers.empty() || answers.back().task != fact.task)
      answers.push_back({fact.task, /*duplicate=*/false, request.task(fact.task).open_count()});
  }
  return answers;
}

}  // namespace

Finished carry_out(Transaction& request, const Finish& finish) {
  check_task_id(finish.task);
  parse_ending(name_of(finish.state));
  if (finish.attempt == Attempt{})
    throw Error(Code::kInvalid, "there is no attempt 0", "Attempts count from 1.");
  json::compact(finish.data.text.empty() ? "null" : finish.data.text);

  const auto& facts = request.run([&] {
    request.add(finish.task, decide(request.task(finish.task), finish, request.writer(), request.now()));
  });
  const Task& task = request.task(finish.task);
  Attempt attempt = attempt_of(task, finish, request.writer());
  for (const Fact& fact : facts) {
    const auto* result = std::get_if<ResultWritten>(&fact.change);
    const auto* moved = std::get_if<Moved>(&fact.change);
    if (fact.task != finish.task || (result != nullptr && result->sha256 != content_digest(finish)) ||
        (moved != nullptr && moved->step != Step::kCalledOff)) {
      throw request.reused();
    }
    if (result != nullptr) attempt = result->attempt;
    if (std::holds_alternative<Ended>(fact.change))
      return {finish.task,         attempt,
              finish.state,        fact.position,
              /*duplicate=*/false, newer_attempt(task, finish)};
  }
  const Run* run = run_to_end(task, attempt, finish.attempt.has_value(), request.writer());
  const Task local = local_part(task, attempt, run, request.writer());
  const Ending* repeated = local.latest_ending(attempt);
  if (repeated == nullptr) throw request.reused();
  return {finish.task, attempt, finish.state, repeated->position, /*duplicate=*/true};
}

Finished carry_out(Transaction& request, const Exited& exited) {
  if (exited.state != TaskState::kDied) parse_ending(name_of(exited.state));
  const auto& facts = request.run([&] {
    request.add(exited.task,
                decide(request.known_task(exited.task), exited, request.writer(), request.now()));
  });
  for (const Fact& fact : facts) {
    if (fact.task != exited.task) throw request.reused();
    if (std::holds_alternative<Ended>(fact.change))
      return {exited.task, exited.attempt, exited.state, fact.position};
  }
  const Ending* ending = request.task(exited.task).latest_ending(exited.attempt);
  return {exited.task, exited.attempt, ending != nullptr ? ending->state : TaskState::kRunning,
          ending != nullptr ? ending->position : Position{}, /*duplicate=*/true};
}

std::vector<Acknowledged> carry_out(Transaction& request, const Acknowledge& acknowledge) {
  if (acknowledge.adopted && acknowledge.tasks.empty() && acknowledge.wake.empty()) {
    return acknowledge_adopted(request, acknowledge.executor);
  }
  if (acknowledge.adopted || acknowledge.tasks.empty() == acknowledge.wake.empty()) {
    throw Error(Code::kInvalid, "acknowledge one of tasks, a wake and what was adopted",
                "See the choices: donelog inbox");
  }
  std::vector<WakePart> parts;
  if (!acknowledge.wake.empty()) parts = parts_of_known_wake(request, acknowledge.wake);
  std::vector<Acknowledged> answers;
  std::set<std::string> tasks;
  const auto include = [&](const std::string& task) {
    refuse_own(task, acknowledge.executor, "acknowledge");
    if (tasks.insert(task).second) answers.push_back({task});
  };
  for (const WakePart& part : parts) include(part.task);
  for (const AckTarget& target : acknowledge.tasks) {
    include(target.task);
    // A slip of the keyboard would otherwise clear endings that nobody has seen.
    if (target.through > request.log().head()) {
      throw Error(Code::kNotFound, fmt::format("there is no position {} yet", number(*target.through)),
                  "`donelog inbox` shows the command for each ending.");
    }
  }

  const auto moved = run_moves(request, Step::kAcked, tasks, [&] {
    for (const WakePart& part : parts) acknowledge_part(request, acknowledge.wake, part);
    for (const AckTarget& target : acknowledge.tasks) acknowledge_target(request, target);
  });
  for (Acknowledged& answer : answers) {
    answer.duplicate = !moved.contains(answer.task);
    answer.open = request.task(answer.task).open_count();
  }
  return answers;
}

std::vector<Requeued> carry_out(Transaction& request, const Requeue& requeue) {
  if (requeue.tasks.empty())
    throw Error(Code::kInvalid, "name a task to wake for", "See the choices: donelog inbox");
  std::vector<Requeued> answers;
  std::set<std::string> tasks;
  for (const std::string& task : requeue.tasks) {
    refuse_own(task, requeue.executor, "wake the collector for");
    if (tasks.insert(task).second) answers.push_back({task});
  }
  const auto is_stranded = [&](const Debt& debt) {
    const FleetState& fleet = request.fleet();
    const std::string& writer = debt.stamp.writer;
    if (!fleet.knows_fleet() || writer == request.writer() || writer == fleet.sending_writer()) return false;
    return debt.pickup == Pickup::kBuilt || fleet.awaited_for(writer, debt.since);
  };
  const auto moved = run_moves(request, Step::kRequeued, tasks, [&] {
    for (const Requeued& answer : answers) {
      request.known_task(answer.task);
      if (auto again = decide_requeue(request.task(answer.task, Selection{}), is_stranded))
        request.add(answer.task, std::move(*again));
    }
  });
  for (Requeued& answer : answers) answer.duplicate = !moved.contains(answer.task);
  return answers;
}

}  // namespace donelog
