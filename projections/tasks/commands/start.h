#pragma once

// The requests that open attempts. `Tasks` states what each does.

#include "projections/tasks/commands/transaction.h"
#include "projections/tasks/lifecycle.h"

namespace donelog {

Running carry_out(Transaction& request, const Start& start);
Running carry_out(Transaction& request, const Attach& attach);

}  // namespace donelog
