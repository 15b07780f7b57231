#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "engine/log/log.h"
#include "engine/proof/redaction.h"
#include "projections/tasks/model/fact.h"

namespace donelog {

struct Erasures {
  std::vector<Erasure> list;
  std::uint64_t fresh = 0;  // Those that have not been erased before.
  std::uint64_t guessable =
      0;  // Those of them whose hash has no salt, or whose id is made from their content.
};

// What it takes to erase the payload at `position`. An ending goes together with its results and the readings
// of its files, and their stubs keep what task state needs. Throws kNotFound, or kInvalid for one of
// donelog's own records that holds no executor's text.
Erasures erasures_for(Log& log, Position position);

// The same for each record that matches and has a payload, some thousands at a time. `take` may redact them.
void each_erasures(Log& log, const Filter& filter, const std::function<void(const Erasures&)>& take);

// What task state needs of a fact. Its free text becomes `word`, since that depends on whether there was any.
Erasure without_text(Fact fact, std::string_view word);

// Whether its id is DIGEST-COUNT, as `import` makes them.
bool has_content_id(const Record& record);

}  // namespace donelog
