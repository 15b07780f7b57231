#pragma once

// JSON of tiny values takes many times its size once it is read, so it is measured first.

#include <cstddef>
#include <string>
#include <string_view>

#include "engine/json/json.h"

namespace donelog {

// Throws a Refusal with 413 if the array is over the limit. `what` names it.
void check_length(json::View array, std::string_view what);

// The compact text of a request's body. Throws as above for a list outside the caller's own `data`, and
// kInvalid for a text or a `data` that no event could hold.
std::string checked_body(std::string_view body, std::size_t envelope = 1);

}  // namespace donelog
