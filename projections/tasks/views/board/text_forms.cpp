#include "projections/tasks/views/board/text_forms.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>

#include <utf8proc.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace donelog {
namespace {

// Drops each of ECMA-48's control sequences: ESC [, parameters, and a final letter.
std::string without_colour(std::string_view text) {
  std::string plain;
  for (std::size_t start = 0; (start = text.find("\x1b[")) != std::string_view::npos;) {
    const std::size_t last = text.find_first_not_of("0123456789;:?", start + 2);
    const bool is_whole = last != std::string_view::npos && text[last] >= '@' && text[last] <= '~';
    plain += text.substr(0, is_whole ? start : start + 2);
    text.remove_prefix(is_whole ? last + 1 : start + 2);
  }
  return plain.append(text);
}

}  // namespace

std::string readable_form(std::string_view text) {
  const std::string plain = without_colour(text);
  std::string lines;
  for (std::string_view rest = plain; !rest.empty();) {
    const std::size_t end = std::min(rest.find_first_of("\r\n\t"), rest.size());
    lines += printable(rest.substr(0, end));
    rest.remove_prefix(end);
    if (rest.empty()) break;
    lines += rest.front() == '\t' ? '\t' : '\n';
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
  }
  return lines;
}

std::string search_form(std::string_view text) {
  const std::string plain = without_colour(text);
  if (std::ranges::all_of(plain, [](unsigned char c) { return c < 0x80; })) return lower_case(plain);
  std::string whole = repair_utf8(plain);
  std::ranges::replace(whole, '\0', ' ');
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(whole.c_str())), std::free);
  if (!folded) throw std::bad_alloc();
  return reinterpret_cast<const char*>(folded.get());
}

}  // namespace donelog
