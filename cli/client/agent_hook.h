// What it takes to run as an agent's hook, where exit 2 erases the person's prompt and a hang holds it up.
#pragma once

#include <string>
#include <vector>

#include "cli/client/args/command.h"
#include "cli/terminal/output.h"

namespace donelog::cli {

// The kind of hook that the words are meant to run, even if they do not parse.
Hook hook_named_by(const std::vector<std::string>& words);

// Sees to it that the process exits 0 in time: a prompt's hook in 3 s, with a warning, and a silent one
// before the shortest timeout that an agent has, which is 1.5 s. The messages of the former go to stdout.
void begin_hook(Hook hook, Output& out);

// Takes what the agent is writing to stdin, so that its write does not fail. It gives up at the first pause.
void end_hook();

}  // namespace donelog::cli
