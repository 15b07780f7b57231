#pragma once

// Commands that start an executor elsewhere and return, so that their own end says nothing about the task.

#include <span>
#include <string>

#include "engine/process/process_table.h"
#include "projections/tasks/run_identity.h"

namespace donelog::cli {

// Throws kInvalid, with a line that works, if `command` ends by handing its work to a server such as tmux,
// where neither the run's variables nor its watch can follow. With `finish_on_exit`, it also refuses one that
// detaches a process of its own. `run` is the shell text of this run, up to its `--`.
void refuse_launcher(std::span<const std::string> command, const std::string& task, const std::string& run,
                     bool finish_on_exit);

// The processes that a run's command started just before it ended, as `setsid -f` and `nohup … &` do.
std::vector<ProcessEntry> launched_by(const RunIdentity& run);

// Returns once no process that came from the run's command is left.
void await_launched(const RunIdentity& run);

}  // namespace donelog::cli
