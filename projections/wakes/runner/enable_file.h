#pragma once

#include <optional>
#include <string>

namespace donelog {

// Nothing if the file's first line, trimmed, is exactly `enabled`. Otherwise why sending is off, in words
// that quote nothing from the file. A file that cannot be read means off.
std::optional<std::string> why_sending_is_off(const std::string& enable_file);

}  // namespace donelog
