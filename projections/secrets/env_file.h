#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace donelog {

struct EnvValue {
  std::string text;
  bool is_literal = true;  // False if a shell would expand it or read on, as at `$` or an unclosed quote.
};

// The values given to each name, in order. Names are in lower case.
using EnvFile = std::map<std::string, std::vector<EnvValue>, std::less<>>;

// Reads NAME=value lines as people type them: `export`, quotes, comments, spaces round the `=`, a byte order
// mark and any line ends. Nothing is expanded or run, and other lines are passed over.
EnvFile parse_env_file(std::string_view text);

}  // namespace donelog
