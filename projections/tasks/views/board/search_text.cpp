#include "projections/tasks/views/board/search_text.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>

#include <utf8proc.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace donelog {

std::string search_form(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return lower_case(text);
  std::string whole = repair_utf8(text);
  std::ranges::replace(whole, '\0', ' ');
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(whole.c_str())), std::free);
  if (!folded) throw std::bad_alloc();
  return reinterpret_cast<const char*>(folded.get());
}

}  // namespace donelog
