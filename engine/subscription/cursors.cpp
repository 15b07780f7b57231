#include "engine/subscription/cursors.h"

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace donelog {

std::string describe(const Filter& filter) {
  std::vector<std::string> parts;
  if (!filter.stream.empty()) parts.push_back("stream " + filter.stream);
  if (!filter.types.empty()) parts.push_back("type " + join(filter.types, " or "));
  return parts.empty() ? "every record" : join(parts, ", ");
}

Error not_parked(const std::string& name, Position position) {
  return {Code::kNotFound, fmt::format("{} has not parked record {}", in_quotes(name), number(position)),
          Remedy::kListParked, name};
}

}  // namespace donelog
