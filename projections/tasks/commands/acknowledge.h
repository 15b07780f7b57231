#pragma once

// The requests that end tasks and clear their debts. `Tasks` states what each does.

#include <vector>

#include "projections/tasks/commands/transaction.h"
#include "projections/tasks/tasks.h"

namespace donelog {

Finished carry_out(Transaction& request, const Finish& finish);
Finished carry_out(Transaction& request, const Exited& exited);
std::vector<Acknowledged> carry_out(Transaction& request, const Acknowledge& acknowledge);
std::vector<Requeued> carry_out(Transaction& request, const Requeue& requeue);

}  // namespace donelog
