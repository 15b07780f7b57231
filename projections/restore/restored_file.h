#pragma once

#include <string_view>

namespace donelog {

// A file in a restored store that holds the time of the restore. The old store may have sent wakes for marker
// files from before then.
inline constexpr std::string_view kRestoredFile = "pickup.restored";

}  // namespace donelog
