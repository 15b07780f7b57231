#include "projections/secrets/env_file.h"

#include <algorithm>
#include <utility>

#include "engine/base/text.h"

namespace donelog {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

// What editors and web pages put in place of plain characters.
std::string as_typed(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> kStandIns[] = {
      {"\r", "\n"},    {"\t", " "},     {"\uFEFF", ""},  {"\u200B", ""},   {"\u00A0", " "},
      {"\u3000", " "}, {"\u2018", "'"}, {"\u2019", "'"}, {"\u201C", "\""}, {"\u201D", "\""}};
  std::string plain;
  while (!text.empty()) {
    const auto* found =
        std::ranges::find_if(kStandIns, [&](const auto& each) { return text.starts_with(each.first); });
    const bool is_plain = found == std::end(kStandIns);
    plain += is_plain ? text.substr(0, 1) : found->second;
    text.remove_prefix(is_plain ? 1 : found->first.size());
  }
  return plain;
}

EnvValue read_value(std::string_view text) {
  EnvValue value;
  if (text.starts_with(' ') && trim(text).starts_with('#')) return value;
  text = trim(text);
  char quote = 0;
  std::size_t at = 0;
  for (; at < text.size() && (quote != 0 || (text[at] != ' ' && text[at] != ';')); ++at) {
    const char c = text[at];
    const bool escapes =
        c == '\\' && at + 1 < text.size() &&
        (quote == 0 || (quote == '"' && std::string_view("\"\\$`").find(text[at + 1]) != kNowhere));
    if (escapes) {
      value.text += text[++at];
    } else if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else {
      if (quote != '\'' && (c == '$' || c == '`')) value.is_literal = false;
      value.text += c;
    }
  }
  const std::string_view rest = trim(text.substr(at));
  if (quote != 0 || !(rest.empty() || rest.starts_with('#') || rest.starts_with(';')))
    value.is_literal = false;
  value.text = std::string(trim(value.text));
  return value;
}

}  // namespace

EnvFile parse_env_file(std::string_view text) {
  EnvFile values;
  const std::string plain = as_typed(text);
  for (const std::string_view line : split(plain, '\n')) {
    const std::size_t equals = line.find('=');
    if (equals == kNowhere || trim(line).starts_with('#')) continue;
    std::string name = lower_case(trim(line.substr(0, equals)));
    if (constexpr std::string_view kExport = "export "; name.starts_with(kExport)) {
      name = std::string(trim(std::string_view(name).substr(kExport.size())));
    }
    values[name].push_back(read_value(line.substr(equals + 1)));
  }
  return values;
}

}  // namespace donelog
