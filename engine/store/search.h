// What a query or a listing covers.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "engine/store/matches.h"

namespace donelog::store {

// The positions that a query covers now, with its times, its versions and its `last` turned into bounds.
// Throws kInvalid for versions with no stream.
Range range_of(const Contents& contents, const Query& query, const Clock& clock);

// The first position in `range` whose record passes `test`, or the one past it. All later ones must pass too.
Position first_where(const Contents& contents, Range range, const std::function<bool(const Record&)>& test);

// A page of the streams, or with `kind` kTypeList of the types, each with how many records it has.
std::vector<std::pair<std::string, std::uint64_t>> list_names(const Contents& contents, std::string_view kind,
                                                              const NamePage& listing);

}  // namespace donelog::store
