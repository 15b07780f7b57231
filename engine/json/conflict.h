#pragma once

#include <optional>

#include "engine/base/error.h"
#include "engine/json/codec.h"

namespace donelog::json {

// Adds `reason`, and the members that go with it, to the JSON of an error.
void add_conflict(Object& error, const Conflict& conflict);

// Nothing unless the JSON of an error has a `reason` that this version knows.
std::optional<Conflict> conflict_in(View error);

}  // namespace donelog::json
