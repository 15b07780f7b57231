#pragma once

// Finding the records that a query asks for. Every range is inclusive and must lie within the head.

#include <cstdint>
#include <functional>
#include <string_view>

#include "engine/log/log.h"
#include "engine/store/contents.h"

namespace donelog::store {

struct Range {
  Position from{1};
  Position to{};
};

// The positions that a query covers now, with its times and its `last` turned into bounds.
Range range_of(const Contents& contents, const Query& query, const Clock& clock);

// The first position in `range` whose record passes `test`, or the one past it. All later ones must pass too.
Position first_where(const Contents& contents, Range range, const std::function<bool(const Record&)>& test);

// Gives `visit` the line of each matching record while it returns true.
// Returns the position through which it has looked.
Position visit_matches(const Contents& contents, const Filter& filter, Range range,
                       const std::function<bool(std::string_view line)>& visit);

std::uint64_t count_matches(const Contents& contents, const Filter& filter, Range range);

}  // namespace donelog::store
