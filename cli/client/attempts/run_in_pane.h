#pragma once

#include "cli/client/args/invocation.h"
#include "projections/tasks/commands/attempt_folder.h"

namespace donelog::cli {

// Does the work of `run --tmux`: starts this same run in a new tmux session, and returns once its attempt is
// on record. The pane's process calls it too, and never returns: it becomes that run, with the caller's
// words, directory and variables. It reads those from /proc, since in tmux's arguments anyone could see them.
void run_in_pane(Invocation& call);

// Whether the caller is, or runs under, a `run` of this task that keeps the text of its own pane.
bool keeps_pane(const std::string& task);

// Keeps the end of that pane's text as the attempt's stdout. It does nothing once the pane is gone.
void keep_pane(const AttemptFolder& folder, const Secrets& secrets);

}  // namespace donelog::cli
