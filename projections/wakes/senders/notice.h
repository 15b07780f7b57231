#pragma once

#include <string>

#include "projections/wakes/due/wakes.h"

namespace donelog {

// What a person is told.
struct Notice {
  std::string title;
  std::string body;
};

// Pushover's limit of 512 is the tightest among the common services.
inline constexpr std::size_t kNoticeCharacters = 500;

// What happened, why, where and after how long, with failures first. Endings that have no room are counted.
// Mentions in it are broken up. If the service `reads_markup`, the signs of that are replaced by their like.
Notice render_notice(const Wake& wake, bool reads_markup, bool with_output);

}  // namespace donelog
