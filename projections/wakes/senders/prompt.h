#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "projections/wakes/due/wakes.h"

namespace donelog {

// A quarter of what Linux allows in one argument.
inline constexpr std::size_t kMaxPromptListBytes = 32 * 1024;

// How long a prompt may be, as its channel counts.
struct PromptLimit {
  enum class Unit { kByte, kUtf16 };
  std::size_t most = kMaxPromptListBytes;
  Unit unit = Unit::kByte;

  std::size_t size_of(std::string_view text) const;
};

// What the collector is told. It starts with a word, names the wake, and ends with the command that
// acknowledges it. Each task has its details and its own `ack` while there is room, and its last output only
// `with_output`. Where the endings themselves do not fit, failures come first, and successes are the first to
// lose their text. Endings that even then have no room are counted. It then gives the command that shows all
// of them.
std::string render_prompt(const Wake& wake, const std::string& store, const PromptLimit& limit = {},
                          bool with_output = false);

}  // namespace donelog
