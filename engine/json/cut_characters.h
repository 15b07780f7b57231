#pragma once

// Text that was cut inside a character: half of a surrogate pair, such as \ud83d, or the first bytes of a
// UTF-8 sequence. `compact` puts U+FFFD in its place, since jq and many libraries refuse the whole value.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace donelog::json {

// JSON text with U+FFFD for each cut character. Nothing if it has none, or is not in UTF-8 at all.
std::optional<std::string> mend_cut_characters(std::string_view text);

struct Unmended {
  std::string text;
  bool has_cut_character = false;
};
// As `compact`, but it leaves cut characters. Mending an id could make it equal to another.
Unmended compact_unmended(std::string_view text, std::size_t envelope = 0);

}  // namespace donelog::json
