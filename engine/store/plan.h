// Which lists of the index answer a filter.
#pragma once

#include <string>
#include <vector>

#include "engine/store/matches.h"

namespace donelog::store {

// Some positions, as the index has them.
struct Selection {
  enum class Kind {
    kList,
    kAllOf,  // With no parts, every position.
    kAnyOf,  // With no parts, none.
  };

  Kind kind = Kind::kAllOf;
  std::string list;
  std::vector<Selection> parts;
  bool is_disjoint = false;  // No position is in two of its parts.
};

struct ListPlan {
  Selection selection;   // It has each match within the range.
  bool is_exact = true;  // And nothing else there.
};

ListPlan plan_for(const Index& index, const Filter& filter, Range range);

}  // namespace donelog::store
