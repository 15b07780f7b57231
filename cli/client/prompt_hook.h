#pragma once

// What it takes to run as an agent's prompt hook, where exit 2 erases the person's prompt and a hang holds it
// up.

#include <string>
#include <vector>

#include "cli/terminal/output.h"

namespace donelog::cli {

// Whether the words are meant to run a prompt hook, even if they do not parse.
bool names_prompt_hook(const std::vector<std::string>& words);

// Sends messages to stdout. If the process is still there in 3 s, it warns and exits 0.
void begin_prompt_hook(Output& out);

// Takes what the agent is writing to stdin, so that its write does not fail. It gives up at the first pause.
void end_prompt_hook();

}  // namespace donelog::cli
