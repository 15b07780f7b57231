#pragma once

#include <optional>

#include "cli/client/args/invocation.h"

namespace donelog::cli {

inline constexpr Flag kAsOfFlag{
    .name = "as-of",
    .value = "T|POS",
    .help = "Answer from what was recorded by a time, such as 14:05 or 2h, or through a position"};

// The moment that a command answers for.
struct AsOf {
  std::optional<Position> position;  // None means the present.
  Time time;                         // Ages count from here.
};

// A flag that gives an upper bound in time.
std::optional<Time> until_in(const Invocation& call, std::string_view flag);

// Reads `kAsOfFlag`, and tells people which record it led to.
AsOf as_of(Invocation& call);

}  // namespace donelog::cli
