#pragma once

// How a `finish` that a sandbox keeps from the store gets its ending recorded by the `run` outside.

#include <functional>
#include <optional>

#include "engine/base/time.h"
#include "projections/tasks/commands/finish.h"
#include "projections/tasks/run_identity.h"

namespace donelog::cli {

// Has the run around the caller record `finish`, if it is that run's own and the caller cannot record it or
// save it in `store`. Returns nothing if the caller is to try by itself. Throws what the run's try threw, or
// kUnavailable if the store is hidden and no run recorded the ending.
std::optional<Finished> finish_through_run(const std::string& store, const Finish& finish, Duration patience);

// The same for a beat. Returns whether the run took it.
bool beat_through_run(const std::string& store, const std::string& task);

// Answers either of those, if one waits for `run`. It never throws.
void serve_sandbox(const RunIdentity& run, const std::function<Finished(const Finish&)>& record,
                   const std::function<void()>& beat);

}  // namespace donelog::cli
