#pragma once

#include <vector>

#include "engine/log/log.h"
#include "engine/proof/redaction.h"

namespace donelog {

// What it takes to erase the payload at `position`. An ending and its results share their text, so they go
// together, and their stubs keep what task state needs.
// Throws kNotFound, or kInvalid for one of donelog's own records that holds no executor's text.
std::vector<Erasure> erasures_for(Log& log, Position position);

}  // namespace donelog
