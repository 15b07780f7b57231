#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace donelog::cli {

// The words that a POSIX shell would make of `text`, with its quotes and backslashes. No shell is run, so
// it throws kInvalid for an open quote and for what only a shell could do, such as a pipe or a variable.
std::vector<std::string> split_shell_words(std::string_view text);

}  // namespace donelog::cli
