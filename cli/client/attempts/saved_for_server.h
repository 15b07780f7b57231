#pragma once

// With a server, no owner sees what was saved on this machine, so the commands deliver it.

#include <cstdint>

#include "cli/client/args/invocation.h"

namespace donelog::cli {

// Returns how many requests it delivered. Throws if the server is out of reach, or refuses the token.
std::uint64_t deliver_saved(Invocation& call, Connection& server);

// Delivers what it can, and warns of the rest. It never throws an `Error`.
void catch_up_on_saved(Invocation& call);

}  // namespace donelog::cli
