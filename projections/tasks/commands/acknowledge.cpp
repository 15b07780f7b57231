#include "projections/tasks/commands/acknowledge.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "projections/tasks/commands/moves.h"
#include "projections/tasks/commands/transaction.h"
#include "projections/tasks/model/endings.h"

namespace donelog {
namespace {

[[noreturn]] void refuse_ambiguous_ack(const Task& task) {
  constexpr std::size_t kListed = 20;
  const auto open = task.open_endings();
  std::vector<std::string> listed;
  if (task.open_count() > kListed) listed.emplace_back("…");
  for (const Ending* ending : std::span(open).last(std::min(open.size(), kListed))) {
    listed.push_back(
        fmt::format("{}@{} ({})", printable(task.id), number(ending->position), name_of(ending->state)));
  }
  const Position last = std::ranges::max(open, {}, &Ending::position)->position;
  throw Error(
      Code::kConflict,
      fmt::format("{} has {} open endings: {}", printable(task.id), task.open_count(), join(listed, ", ")),
      "Name the last one that you have handled. For all of them: donelog ack " +
          shell_word(fmt::format("{}@{}", task.id, number(last))));
}

std::vector<WakePart> parts_of_known_wake(const Transaction& transaction, const std::string& wake) {
  check_name("wake id", wake);
  auto parts = transaction.table().parts_of(wake);
  if (parts.empty()) {
    throw Error(Code::kNotFound, fmt::format("there is no wake {}", in_quotes(wake)),
                "Copy the command from the end of the wake's prompt, or see `donelog inbox`.");
  }
  // A retry that may have gone out is the one that the collector read. What it left out has not been seen.
  const auto has_failed = [](const WakePart& part) { return part.step == Step::kFailed; };
  if (!std::ranges::all_of(parts, has_failed)) std::erase_if(parts, has_failed);
  return parts;
}

void acknowledge_part(Transaction& transaction, const std::string& wake, const WakePart& part) {
  for (const Moved& intent : intents_of(transaction.log(), part)) {
    const Task task = transaction.task(part.task, std::span<const Ref>(intent.endings));
    const std::set<Ref> carried(intent.endings.begin(), intent.endings.end());
    auto ack =
        move_debts(task, debts::kAcknowledge, [&](const Ending& e) { return carried.contains(e.ref); });
    if (!ack) continue;
    ack->wake = wake;
    transaction.add(part.task, std::move(*ack));
  }
}

void acknowledge_target(Transaction& transaction, const AckTarget& target) {
  transaction.known_task(target.task);
  // With no position, it clears one ending or lists a few.
  Selection covered{.limit = 1};
  if (target.through)
    covered = {.goes_on = [&](const Ending& ending) { return ending.position <= *target.through; }};
  if (auto ack = decide(transaction.task(target.task, covered), target))
    transaction.add(target.task, std::move(*ack));
}

std::vector<Acknowledged> acknowledge_adopted(Transaction& transaction, const std::string& executor) {
  constexpr std::size_t kTasksAtOnce = 1000;
  const auto& facts = transaction.run([&] {
    std::set<std::string> tasks;
    for (const Urgency urgency : {Urgency::kFailures, Urgency::kSuccesses}) {
      transaction.table().each_waiting(Queue::kAdopted, urgency,
                                       [&](Position /*first*/, const std::string& task) {
                                         if (task != executor && tasks.size() < kTasksAtOnce)
                                           tasks.insert(task);
                                         return tasks.size() < kTasksAtOnce;
                                       });
    }
    const auto is_adopted = [](const Ending& ending) { return ending.debt.pickup == Pickup::kAdopted; };
    for (const std::string& id : tasks) {
      const Task task = transaction.task(id, in_queue(Queue::kAdopted));
      transaction.add(id, move_debts(task, debts::kAcknowledge, is_adopted).value());
    }
  });
  std::vector<Acknowledged> answers;
  for (const Fact& fact : facts) {
    const auto* moved = std::get_if<Moved>(&fact.change);
    if (moved == nullptr || moved->step != Step::kAcked) throw transaction.reused();
    if (answers.empty() || answers.back().task != fact.task)
      answers.push_back({fact.task, /*duplicate=*/false, transaction.task(fact.task).open_count()});
  }
  return answers;
}

}  // namespace

std::optional<Moved> decide(const Task& task, const AckTarget& target) {
  if (!target.through && task.open_count() > 1) refuse_ambiguous_ack(task);
  return move_debts(task, debts::kAcknowledge, [&](const Ending& ending) {
    return ending.position <= target.through.value_or(kLastPosition);
  });
}

std::vector<Acknowledged> carry_out(Transaction& transaction, const Acknowledge& acknowledge) {
  if (acknowledge.adopted && acknowledge.tasks.empty() && acknowledge.wake.empty()) {
    return acknowledge_adopted(transaction, acknowledge.executor);
  }
  if (acknowledge.adopted || acknowledge.tasks.empty() == acknowledge.wake.empty()) {
    throw Error(Code::kInvalid, "acknowledge one of tasks, a wake and what was adopted",
                "See the choices: donelog inbox");
  }
  std::vector<WakePart> parts;
  if (!acknowledge.wake.empty()) parts = parts_of_known_wake(transaction, acknowledge.wake);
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
    if (target.through > transaction.log().head()) {
      throw Error(Code::kNotFound, fmt::format("there is no position {} yet", number(*target.through)),
                  "`donelog inbox` shows the command for each ending.");
    }
  }

  const auto moved = run_moves(transaction, Step::kAcked, tasks, [&] {
    for (const WakePart& part : parts) acknowledge_part(transaction, acknowledge.wake, part);
    for (const AckTarget& target : acknowledge.tasks) acknowledge_target(transaction, target);
  });
  for (Acknowledged& answer : answers) {
    answer.duplicate = !moved.contains(answer.task);
    answer.open = transaction.task(answer.task).open_count();
  }
  return answers;
}

}  // namespace donelog
