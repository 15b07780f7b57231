#include "cli/client/init/questions.h"

#include <unistd.h>

#include <array>
#include <optional>
#include <tuple>

#include <fmt/core.h>

#include "engine/base/file.h"
#include "engine/base/text.h"

namespace donelog::cli {
namespace {

std::optional<std::string> ask(const std::string& question) {
  std::ignore = write_all(STDERR_FILENO, question);
  std::array<char, 4096> line{};  // A terminal gives one line to each read.
  const std::size_t size = read_some(STDIN_FILENO, "stdin", line);
  return size == 0 ? std::nullopt : std::optional(std::string(line.data(), size));
}

}  // namespace

bool can_ask() {
  return isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0;
}

bool ask_whether(std::string_view question, bool if_blank) {
  while (const auto answer = ask(fmt::format("{} [{}] ", question, if_blank ? "Y/n" : "y/N"))) {
    const std::string word = lower_case(trim(*answer));
    if (word.empty()) return if_blank;
    if (word == "y" || word == "yes" || word == "n" || word == "no") return word[0] == 'y';
  }
  return false;
}

std::string ask_for_secret(std::string_view question) {
  const char* answer = getpass(std::string(question).c_str());
  return answer != nullptr ? answer : "";
}

}  // namespace donelog::cli
