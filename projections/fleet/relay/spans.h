#pragma once

// A set of positions, as spans in order that neither overlap nor touch.

#include <cstdint>
#include <vector>

#include "projections/fleet/relay/endpoint.h"

namespace donelog::relay {

using Spans = std::vector<Span>;

// Adds to a list that need not be such a set, and is short if the positions mostly come in order.
void extend(Spans& list, Position position);

void unite(Spans& set, const Spans& list);
// The positions from 1 through `head` that `set` lacks.
Spans complement(const Spans& set, Position head);
// The set holds every position from 1 through this.
Position unbroken_through(const Spans& set);
std::uint64_t size_of(const Spans& set);

}  // namespace donelog::relay
