#include "engine/subscription/cursors.h"

#include <fmt/core.h>

#include "engine/base/unicode.h"

namespace donelog {

Error not_parked(const std::string& name, Position position) {
  return {Code::kNotFound, fmt::format("{} has not parked record {}", in_quotes(name), number(position)),
          Remedy::kListParked, name};
}

}  // namespace donelog
