#pragma once

// What acknowledging, requeuing and reopening share.

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "projections/tasks/model/fact.h"

namespace donelog {

class Log;
class Transaction;

// Throws kInvalid if `task` is the one that the caller works on. `verb` says what it may not do.
void refuse_own(const std::string& task, const std::string& executor, std::string_view verb);

// The `Ended` fact of `task` at that position. Throws kNotFound if the record there is anything else.
Fact ending_at(Log& log, const std::string& task, Position position);

// Runs a transaction that moves debts of `tasks` by `step`, and returns the tasks that it moved.
std::set<std::string> run_moves(Transaction& transaction, Step step, const std::set<std::string>& tasks,
                                const std::function<void()>& decide);

}  // namespace donelog
