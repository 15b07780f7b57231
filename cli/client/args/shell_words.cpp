#include "cli/client/args/shell_words.h"

#include <fmt/core.h>

#include "cli/terminal/environment.h"
#include "engine/base/error.h"
#include "engine/base/text.h"

namespace donelog::cli {
namespace {

bool is_one_of(char c, std::string_view set) {
  return set.find(c) != std::string_view::npos;
}

// Takes the first word off `text`, which does not start with a space.
std::string take_word(std::string_view& text) {
  std::string word;
  if (text.starts_with("~/")) {
    word = absolute_path("~");
    text.remove_prefix(1);
  }
  char quote = 0;
  for (; !text.empty() && (quote != 0 || !is_one_of(text[0], " \t")); text.remove_prefix(1)) {
    const char c = text[0];
    const bool literal = quote == '\'';
    if (quote != 0 ? c == quote : is_one_of(c, "'\"")) {
      quote = quote != 0 ? '\0' : c;
    } else if (!literal && c == '\\' && text.size() > 1 && (quote == 0 || is_one_of(text[1], "\"\\$`"))) {
      text.remove_prefix(1);
      word += text[0];
    } else if (!literal && is_one_of(c, quote != 0 ? "$`" : "$`|&;<>()\\")) {
      throw Error(Code::kInvalid, fmt::format("'{}' needs a shell, and none is run", c),
                  "Put it in single quotes to pass it on as it is, or name a shell: sh -c '…'.");
    } else {
      word += c;
    }
  }
  if (quote != 0) {
    throw Error(Code::kInvalid, fmt::format("a {} quote is not closed", quote), "Close it on the same line.");
  }
  return word;
}

}  // namespace

std::vector<std::string> split_shell_words(std::string_view text) {
  std::vector<std::string> words;
  while (!(text = trim(text)).empty()) words.push_back(take_word(text));
  return words;
}

}  // namespace donelog::cli
