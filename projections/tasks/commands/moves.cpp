#include "projections/tasks/commands/moves.h"

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "projections/tasks/commands/transaction.h"

namespace donelog {

void refuse_own(const std::string& task, const std::string& executor, std::string_view verb) {
  if (task != executor) return;
  throw Error(Code::kInvalid, fmt::format("an executor cannot {} its own task, {}", verb, printable(task)),
              "Leave that to the collector, which runs with no DONELOG_TASK.");
}

Fact ending_at(Log& log, const std::string& task, Position position) {
  const bool exists = position != Position{} && position <= log.head();
  std::optional<Fact> fact =
      exists ? to_fact(Record(line_at(log, position, ArchiveUse::kNone))) : std::nullopt;
  if (fact && fact->task == task && std::holds_alternative<Ended>(fact->change)) return std::move(*fact);
  throw Error(Code::kNotFound,
              fmt::format("{} has no ending at position {}", printable(task), number(position)),
              "See its endings and their positions: donelog why " + shell_word(task));
}

std::set<std::string> run_moves(Transaction& transaction, Step step, const std::set<std::string>& tasks,
                                const std::function<void()>& decide) {
  std::set<std::string> moved;
  for (const Fact& fact : transaction.run(decide)) {
    const auto* move = std::get_if<Moved>(&fact.change);
    if (move == nullptr || move->step != step || !tasks.contains(fact.task)) throw transaction.reused();
    moved.insert(fact.task);
  }
  return moved;
}

}  // namespace donelog
