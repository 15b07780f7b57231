#pragma once

// The runner's requests. `Tasks` states what each does.

#include "projections/tasks/commands/transaction.h"
#include "projections/tasks/tasks.h"

namespace donelog {

// A wake whose endings lack their text. That may take long to read, so no other request waits for it.
struct Claimed {
  Wake wake;
  std::vector<Position> texts;  // The `Ending::text` of each.
};

Claimed carry_out(Request& request, const Claim& claim);
Wake with_texts(Log& log, Claimed claimed);

void carry_out(Request& request, const Report& report);

}  // namespace donelog
