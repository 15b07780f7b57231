#include "cli/client/attempts/script_words.h"

#include <algorithm>
#include <utility>

namespace donelog::cli {
namespace {

bool is_one_of(char c, std::string_view set) {
  return set.find(c) != std::string_view::npos;
}

ScriptWord read_word(std::string_view script, std::size_t start) {
  ScriptWord word{.start = start};
  char quote = 0;
  int substitutions = 0;
  std::size_t at = start;
  for (; at < script.size(); ++at) {
    const char c = script[at];
    if (quote == 0 && substitutions == 0 && is_one_of(c, " \t\r\n;&|<>")) break;
    if (c == '\\' && quote != '\'' && at + 1 < script.size()) {
      word.text += script[++at];
    } else if (c == quote) {
      quote = 0;
    } else if (quote == 0 && is_one_of(c, "'\"`")) {
      quote = c;
    } else {
      if (quote == 0 && c == '(' && word.text.ends_with('$')) ++substitutions;
      if (quote == 0 && c == ')' && substitutions > 0) --substitutions;
      word.text += c;
    }
  }
  word.end = at;
  return word;
}

}  // namespace

std::vector<ScriptCommand> commands_of(std::string_view script) {
  std::vector<ScriptCommand> commands;
  bool has_ended = true;
  bool is_redirected = false;
  for (std::size_t at = 0; at < script.size();) {
    const std::string_view rest = script.substr(at);
    if (rest[0] == '#') {
      at = std::min(script.find('\n', at), script.size());
    } else if (is_one_of(rest[0], "<>") || rest.starts_with("&>")) {
      is_redirected = true;
      at = std::min(script.find_first_not_of("<>&", at), script.size());
    } else if (is_one_of(rest[0], " \t\r\n;&|") || rest.starts_with("\\\n")) {
      has_ended = has_ended || is_one_of(rest[0], "\n;&|");
      const bool is_and = rest.starts_with("&&");
      if (rest[0] == '&' && !is_and && !commands.empty()) commands.back().ampersand = at;
      at += rest[0] == '\\' || is_and ? 2U : 1U;
    } else {
      ScriptWord word = read_word(script, at);
      at = word.end;
      if (std::exchange(has_ended, false)) commands.emplace_back();
      const bool is_descriptor = word.text.size() == 1 && at < script.size() && is_one_of(script[at], "<>");
      if (!std::exchange(is_redirected, false) && !is_descriptor)
        commands.back().words.push_back(std::move(word));
    }
  }
  return commands;
}

}  // namespace donelog::cli
