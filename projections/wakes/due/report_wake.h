#pragma once

#include "projections/tasks/model/task.h"
#include "projections/wakes/due/wakes.h"

namespace donelog {

class Transaction;

// The outcome of a try whose intent was `built`.
Moved decide(const Task& task, const WakeReport& report, const Moved& built, Time now);

// As `Wakes::report`.
void carry_out(Transaction& transaction, const WakeReport& report);

}  // namespace donelog
