#pragma once

// The runner's requests. `Tasks` states what each does.

#include "projections/tasks/commands/transaction.h"
#include "projections/tasks/tasks.h"

namespace donelog {

// A wake whose endings lack their text. That may take long to read, so no other request waits for it.
struct BegunWake {
  Wake wake;
  std::vector<Position> texts;  // The `Ending::text` of each.
};

BegunWake carry_out(Transaction& request, const BeginWake& claim);
Wake with_texts(Log& log, BegunWake claimed);

void carry_out(Transaction& request, const WakeReport& report);

}  // namespace donelog
