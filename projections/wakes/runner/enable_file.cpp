#include "projections/wakes/runner/enable_file.h"

#include <fmt/core.h>

#include "engine/base/file.h"
#include "engine/base/text.h"

namespace donelog {

std::optional<std::string> why_sending_is_off(const std::string& enable_file) {
  constexpr std::size_t kMaxBytes = 1024 * 1024;
  try {
    const std::optional<std::string> content = read_file(enable_file, kMaxBytes);
    if (!content) return fmt::format("there is no {}", enable_file);
    const std::string_view text = without_bom(*content);
    if (trim(text.substr(0, text.find_first_of("\r\n"))) == "enabled") return std::nullopt;
    return fmt::format("the first line of {} is not exactly \"enabled\", in UTF-8", enable_file);
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace donelog
