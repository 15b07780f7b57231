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
  auto parts = transaction.table().wakes().parts_of(wake);
  if (parts.empty()) {
    throw Error(Code::kNotFound, fmt::format("there is no wake {}", in_quotes(wake)),
                "Copy the command from the end of the wake's prompt, or see `donelog inbox`.");
  }
  // A retry that may have gone out is the one that the collector read. What it left out has not been seen.
  const auto has_failed = [](const WakePart& part) { return part.step == Step::kFailed; };
  if (!std::ranges::all_of(parts, has_failed)) std::erase_if(parts, has_failed);
  return parts;
}

void add_signed(Transaction& transaction, const std::string& task, std::optional<Moved> ack,
                const Acknowledge& request) {
  constexpr std::size_t kNoteCharacters = 2000;
  if (!ack) return;
  ack->wake = request.wake;
  ack->by = request.by.empty() ? request.token : request.by;
  ack->token = request.token;
  ack->note = shorten(request.note, kNoteCharacters);
  transaction.add(task, std::move(*ack));
}

void acknowledge_part(Transaction& transaction, const Acknowledge& request, const WakePart& part) {
  for (const Moved& intent : intents_of(transaction.log(), part)) {
    const Task task = transaction.task(part.task, std::span<const Ref>(intent.endings));
    const std::set<Ref> carried(intent.endings.begin(), intent.endings.end());
    const auto is_chosen = [&](const Ending& e) {
      return carried.contains(e.ref) && is_selected(e.team, request.teams);
    };
    add_signed(transaction, part.task, move_debts(task, debts::kAcknowledge, is_chosen), request);
  }
}

void acknowledge_target(Transaction& transaction, const Acknowledge& request, AckTarget target) {
  transaction.known_task(target.task);
  std::ranges::sort(target.only);
  // With no position, it clears one ending or lists a few.
  Selection covered{.limit = 1};
  if (const auto last = target.only.empty() ? target.through : target.only.back()) {
    covered = {.from = target.only.empty() ? Position{} : target.only.front(),
               .goes_on = [last](const Ending& ending) { return ending.position <= *last; }};
  }
  const Task task = transaction.task(target.task, covered);
  std::set<Position> open;
  for (const Ending* ending : task.open_endings()) open.insert(ending->position);
  for (const Position position : target.only) {
    if (!open.contains(position)) ending_at(transaction.log(), target.task, position);
  }
  add_signed(transaction, target.task, decide(task, target, request.teams), request);
}

std::vector<Acknowledged> acknowledge_adopted(Transaction& transaction, const Acknowledge& request) {
  constexpr std::size_t kTasksAtOnce = 1000;
  const auto& facts = transaction.run([&] {
    std::set<std::string> tasks;
    const QueueReader adopted = transaction.table().queue(
        Queue::kAdopted, [&](const Lane& lane) { return is_selected(lane.team, request.teams); });
    for (const Urgency urgency : kUrgencies) {
      adopted.each_waiting(urgency, [&](Position /*first*/, const std::string& task) {
        if (task != request.executor && tasks.size() < kTasksAtOnce) tasks.insert(task);
        return tasks.size() < kTasksAtOnce;
      });
    }
    const auto is_chosen = [&](const Ending& e) {
      return e.debt.pickup == Pickup::kAdopted && is_selected(e.team, request.teams);
    };
    for (const std::string& id : tasks) {
      const Task task = transaction.task(id, in_queue(Queue::kAdopted));
      add_signed(transaction, id, move_debts(task, debts::kAcknowledge, is_chosen), request);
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

std::optional<Moved> decide(const Task& task, const AckTarget& target, std::span<const std::string> teams) {
  std::uint64_t open = 0;
  for (const EndingGroup& group : task.open_groups())
    open += is_selected(group.team, teams) ? group.count : 0;
  if (!target.through && target.only.empty() && open > 1) refuse_ambiguous_ack(task);
  const std::set<Position> only(target.only.begin(), target.only.end());
  return move_debts(task, debts::kAcknowledge, [&](const Ending& ending) {
    return is_selected(ending.team, teams) &&
           (only.empty() ? ending.position <= target.through.value_or(kLastPosition)
                         : only.contains(ending.position));
  });
}

std::vector<Acknowledged> carry_out(Transaction& transaction, const Acknowledge& acknowledge) {
  if (!acknowledge.by.empty()) check_name("name of who acknowledges", acknowledge.by);
  if (acknowledge.adopted && acknowledge.tasks.empty() && acknowledge.wake.empty()) {
    return acknowledge_adopted(transaction, acknowledge);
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
    if (target.through && !target.only.empty())
      throw Error(Code::kInvalid, "give a task `through` or `only`, but not both");
    // A slip of the keyboard would otherwise clear endings that nobody has seen.
    if (target.through > transaction.log().head()) {
      throw Error(Code::kNotFound, fmt::format("there is no position {} yet", number(*target.through)),
                  "`donelog inbox` shows the command for each ending.");
    }
  }

  const auto moved = run_moves(transaction, Step::kAcked, tasks, [&] {
    for (const WakePart& part : parts) acknowledge_part(transaction, acknowledge, part);
    for (const AckTarget& target : acknowledge.tasks) acknowledge_target(transaction, acknowledge, target);
  });
  for (Acknowledged& answer : answers) {
    answer.duplicate = !moved.contains(answer.task);
    answer.open = transaction.task(answer.task).open_count();
  }
  return answers;
}

}  // namespace donelog
