// Finding the records that match a filter, by walking the lists of the index side by side.
#pragma once

#include <functional>
#include <optional>

#include "engine/log/log.h"
#include "engine/store/contents.h"

namespace donelog::store {

// Inclusive, and within the head.
struct Range {
  Position from{1};
  Position to{};

  std::uint64_t size() const { return from > to ? 0 : number(to) - number(from) + 1; }
};

// Gives `visit` each matching position while it returns true. It reads a record only where the lists cannot
// tell.
void visit_positions(const Contents& contents, const Filter& filter, Range range, Order order,
                     const std::function<bool(Position)>& visit);

// The same with the record's line.
void visit_lines(const Contents& contents, const Filter& filter, Range range, Order order,
                 const std::function<bool(Position, std::string_view line)>& visit);

// The position of the match after `skipped` others, if there is one.
std::optional<Position> find_match(const Contents& contents, const Filter& filter, Range range,
                                   Order order = Order::kAscending, std::uint64_t skipped = 0);

std::uint64_t count_matches(const Contents& contents, const Filter& filter, Range range);

}  // namespace donelog::store
