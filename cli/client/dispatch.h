#pragma once

#include <string>
#include <vector>

#include "cli/client/args/command.h"

namespace donelog::cli {

// Runs the command that `words` name, reports any error, and returns the program's exit status.
Exit dispatch(std::vector<std::string> words);

}  // namespace donelog::cli
