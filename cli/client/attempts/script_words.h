#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace donelog::cli {

struct ScriptWord {
  std::string text;  // Without its quotes. Nothing in it is expanded.
  std::size_t start = 0;
  std::size_t end = 0;
};

struct ScriptCommand {
  std::vector<ScriptWord> words;                   // Without redirections.
  std::size_t ampersand = std::string_view::npos;  // Where the `&` is that puts it in the background.
};

// The simple commands of a shell script. It is a reading of the common cases, not a shell's parser, and takes
// any text.
std::vector<ScriptCommand> commands_of(std::string_view script);

}  // namespace donelog::cli
