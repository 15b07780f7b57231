#pragma once

#include <functional>
#include <string>
#include <vector>

#include "projections/tasks/commands/cancel.h"

namespace donelog::cli {

// The processes to end for a cancelled attempt: what its `run` launched, with all that came from that, and
// with `named` also those that were only named. It spares a tmux server, and what belongs to another live
// attempt.
std::vector<ProcessId> processes_to_end(const std::string& store, const Cancelled& cancelled, bool named);

// Sends SIGTERM to what `find` gives, and after `grace` SIGKILL to what is left or it gives then. Returns
// their pids.
std::vector<std::int32_t> terminate(const std::function<std::vector<ProcessId>()>& find, Duration grace);

}  // namespace donelog::cli
