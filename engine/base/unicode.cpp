#include "engine/base/unicode.h"

#include <algorithm>

#include <fmt/core.h>
#include <utf8proc.h>

namespace donelog {
namespace {

constexpr std::string_view kReplacement = "\xEF\xBF\xBD";

struct Character {
  utf8proc_int32_t code;  // Negative if the bytes are not UTF-8.
  std::string_view bytes;
};

Character take(std::string_view& text) {
  utf8proc_int32_t code = static_cast<unsigned char>(text[0]);
  std::size_t size = 1;
  if (code >= 0x80) {
    const auto read = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       static_cast<utf8proc_ssize_t>(text.size()), &code);
    if (read > 0) size = static_cast<std::size_t>(read);
    // What is left of a cut character counts as one mistake.
    while (read < 0 && size < std::min<std::size_t>(text.size(), 3) && (text[size] & 0xC0) == 0x80) ++size;
  }
  const Character character{code, text.substr(0, size)};
  text.remove_prefix(size);
  return character;
}

template <class Test>
bool any_code(std::string_view text, Test test) {
  while (!text.empty()) {
    if (test(take(text).code)) return true;
  }
  return false;
}

bool is_control(utf8proc_int32_t code) {
  return (code >= 0 && code < 0x20) || (code >= 0x7F && code < 0xA0);
}

// Line and paragraph separators, direction overrides and isolates, and the invisible tag characters.
bool can_mislead(utf8proc_int32_t code) {
  return (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069) ||
         (code >= 0xE0000 && code <= 0xE007F);
}

}  // namespace

bool is_utf8(std::string_view text) {
  return !any_code(text, [](utf8proc_int32_t code) { return code < 0; });
}

bool has_control(std::string_view text) {
  return any_code(text, is_control);
}

bool has_space(std::string_view text) {
  return any_code(text, [](utf8proc_int32_t code) {
    const utf8proc_category_t category = utf8proc_category(code);
    return category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL ||
           category == UTF8PROC_CATEGORY_ZP;
  });
}

std::string repair_utf8(std::string_view text) {
  std::string repaired;
  while (!text.empty()) {
    const Character character = take(text);
    repaired += character.code < 0 ? kReplacement : character.bytes;
  }
  return repaired;
}

std::string printable(std::string_view text) {
  std::string line;
  while (!text.empty()) {
    const auto [code, bytes] = take(text);
    if (code == '\n') {
      line += "\\n";
    } else if (code == '\t') {
      line += "\\t";
    } else if (is_control(code) || can_mislead(code)) {
      line += fmt::format("\\u{:04x}", code);
    } else {
      line += code < 0 ? kReplacement : bytes;
    }
  }
  return line;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) width += static_cast<std::size_t>(utf8proc_charwidth(take(text).code));
  return width;
}

std::string shorten(std::string_view text, std::size_t characters) {
  std::string_view rest = text;
  std::size_t before_last = 0;
  for (std::size_t i = 0; i < characters && !rest.empty(); ++i) {
    before_last = text.size() - rest.size();
    take(rest);
  }
  return rest.empty() ? std::string(text) : std::string(text.substr(0, before_last)) + "…";
}

std::string in_quotes(std::string_view text, std::size_t characters) {
  std::string escaped;
  for (const char c : shorten(text, characters)) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return '"' + printable(escaped) + '"';
}

std::size_t utf16_units(std::string_view text) {
  std::size_t units = 0;
  for (const unsigned char byte : text) {
    if ((byte & 0xC0U) != 0x80U) units += byte >= 0xF0U ? 2 : 1;
  }
  return units;
}

}  // namespace donelog
