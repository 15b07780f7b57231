#pragma once

#include "cli/protocol/server_address.h"
#include "engine/base/file.h"

namespace donelog::serve {

// A listening socket at `address`, whose port it fills in if that is 0. Throws kInvalid for an address that
// needs TLS and lacks it, kConflict if it is taken, and kUnavailable.
Fd listen_for(ServerAddress& address);

}  // namespace donelog::serve
