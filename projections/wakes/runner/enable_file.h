#pragma once

#include <optional>
#include <string>

namespace donelog {

// In the store, unless a runner is given another.
inline constexpr const char* kEnableFile = "pickup.enabled";

// Nothing if the file's first line, trimmed, is exactly `enabled`. Otherwise why sending is off, in words
// that quote nothing from the file. A file that cannot be read means off.
std::optional<std::string> why_sending_is_off(const std::string& enable_file);

}  // namespace donelog
