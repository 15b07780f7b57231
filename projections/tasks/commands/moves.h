#pragma once

// What acknowledging and requeuing share.

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "projections/tasks/model/debt.h"

namespace donelog {

class Transaction;

// Throws kInvalid if `task` is the one that the caller works on. `verb` says what it may not do.
void refuse_own(const std::string& task, const std::string& executor, std::string_view verb);

// Runs a transaction that moves debts of `tasks` by `step`, and returns the tasks that it moved.
std::set<std::string> run_moves(Transaction& transaction, Step step, const std::set<std::string>& tasks,
                                const std::function<void()>& decide);

}  // namespace donelog
