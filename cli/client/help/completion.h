#pragma once

// Scripts that complete commands, flags and values in a shell, from the commands' declarations.
// A value gets its declared choices, or else what its placeholder suggests: DIR, FILE, TASK and so on.

#include <string>

namespace donelog::cli {

// To be sourced. It does not need the bash-completion package.
std::string bash_completion();
// The file `_donelog`, for a folder in `fpath`.
std::string zsh_completion();

}  // namespace donelog::cli
