#include "cli/protocol/version.h"

#include <vector>

#include "engine/base/text.h"

namespace donelog {
namespace {

std::vector<std::uint64_t> parts_of(std::string_view version) {
  std::vector<std::uint64_t> parts;
  for (const std::string_view piece : split(version, '.')) {
    const auto part = parse_number(piece);
    if (!part) return {};
    parts.push_back(*part);
  }
  return parts;
}

}  // namespace

std::string_view program_version() {
  return DONELOG_VERSION;
}

bool is_newer(std::string_view a, std::string_view b) {
  return !a.empty() && a != b && parts_of(a) > parts_of(b);
}

}  // namespace donelog
