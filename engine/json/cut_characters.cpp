#include "engine/json/cut_characters.h"

#include <algorithm>
#include <charconv>

#include "engine/base/unicode.h"

namespace donelog::json {
namespace {

constexpr std::size_t kEscapeBytes = 6;

enum class Half { kNone, kHigh, kLow };

Half half_at(std::string_view text, std::size_t at) {
  if (at + kEscapeBytes > text.size() || !text.substr(at).starts_with("\\u")) return Half::kNone;
  unsigned unit = 0;
  std::from_chars(text.data() + at + 2, text.data() + at + kEscapeBytes, unit, 16);
  if (unit < 0xD800 || unit > 0xDFFF) return Half::kNone;
  return unit < 0xDC00 ? Half::kHigh : Half::kLow;
}

bool is_continuation(char c) {
  return (c & 0xC0) == 0x80;
}

// The bytes of the character that starts with `lead`, or 0 if none does.
std::size_t size_after(unsigned char lead) {
  if (lead < 0xC2 || lead > 0xF4) return 0;
  return lead < 0xE0 ? 2 : 3 + static_cast<std::size_t>(lead >= 0xF0);
}

// Text in Latin-1 has lead bytes alone, and the East Asian code pages have bytes that start nothing.
// Mending those would replace every letter that is not ASCII.
bool is_cut_utf8(std::string_view text) {
  bool has_sequence = false;
  for (std::size_t at = 0; at < text.size();) {
    const auto lead = static_cast<unsigned char>(text[at++]);
    if (lead < 0x80) continue;
    const std::size_t size = size_after(lead);
    if (size == 0) return false;
    std::size_t found = 1;
    for (; found < size && at < text.size() && is_continuation(text[at]); ++at) ++found;
    if (found == size && !is_utf8(text.substr(at - size, size))) return false;
    // These start punctuation and emoji, and seldom end a word in Latin-1.
    const bool is_telling = (lead == 0xE2 || lead == 0xF0) && text.substr(at).starts_with('"');
    has_sequence = has_sequence || found > 1 || is_telling;
  }
  return has_sequence;
}

}  // namespace

std::optional<std::string> mend_cut_characters(std::string_view text) {
  std::optional<std::string> mended;
  if (!is_utf8(text)) {
    if (!is_cut_utf8(text)) return std::nullopt;
    text = mended.emplace(repair_utf8(text));
  }
  for (std::size_t at = text.find('\\'); at != std::string_view::npos; at = text.find('\\', at + 2)) {
    const Half half = half_at(text, at);
    if (half == Half::kHigh && half_at(text, at + kEscapeBytes) == Half::kLow) {
      at += kEscapeBytes;
    } else if (half != Half::kNone) {
      if (!mended) mended.emplace(text);
      std::ranges::copy(std::string_view("fffd"), mended->data() + at + 2);
    }
  }
  return mended;
}

}  // namespace donelog::json
