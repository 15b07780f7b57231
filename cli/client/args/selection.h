#pragma once

#include <string_view>

#include "cli/client/args/invocation.h"
#include "engine/log/log.h"

namespace donelog::cli {

// From --stream and --type. An empty name would match everything, so an unset shell variable is refused.
Filter filter_of(const Invocation& call);

// A position, `start` or `now`, as the position of a cursor's next record. Only `now` asks `log`.
// Throws kInvalid.
Position parse_next(std::string_view text, Log& log);

}  // namespace donelog::cli
