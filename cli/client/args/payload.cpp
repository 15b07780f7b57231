#include "cli/client/args/payload.h"

#include <unistd.h>

#include <fmt/core.h>

#include "cli/terminal/environment.h"
#include "engine/base/file.h"
#include "engine/base/unicode.h"
#include "engine/log/event.h"

namespace donelog::cli {
namespace {

// An event's limit leaves out white space, so there must be room for deep indentation.
constexpr std::size_t kMaxTextBytes = 16 * kMaxEventBytes;

std::string read_text(const std::string& name) {
  std::optional<std::string> text;
  try {
    text = name == "-" ? read_all(STDIN_FILENO, "stdin", kMaxTextBytes)
                       : read_file(absolute_path(name), kMaxTextBytes);
  } catch (const Error& error) {
    throw Error(error.code(), error.what(),
                "Give a file of JSON. An event holds up to 1 MiB, less white space.");
  }
  if (text) return *std::move(text);
  throw Error(Code::kInvalid, fmt::format("there is no file {}", in_quotes(name, 200)),
              "After @ comes the path of a file of JSON, or - for stdin.");
}

}  // namespace

json::Raw read_payload(const std::string& value) {
  return {json::compact(value.starts_with('@') ? read_text(value.substr(1)) : value)};
}

}  // namespace donelog::cli
