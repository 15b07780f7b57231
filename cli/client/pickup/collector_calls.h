#pragma once

#include <memory>
#include <vector>

#include "cli/client/args/invocation.h"
#include "projections/wakes/runner/runner.h"

namespace donelog::cli {

// A collector as the runner serves it.
struct CollectorCall {
  std::unique_ptr<Invocation> call;  // `pickup` with this collector's flags, and a connection of its own.
  PickupSettings settings;
};

// One for each collector that the flags and settings of `pickup` have, with that of [pickup] first. A
// section's pace comes from the section, else from the command line, else from the defaults. Throws kInvalid
// for a bad value.
std::vector<CollectorCall> collector_calls(Invocation& pickup);

}  // namespace donelog::cli
