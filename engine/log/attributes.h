#pragma once

#include <string_view>

#include "engine/json/json.h"

namespace donelog {

// Throws kInvalid unless CloudEvents allows an attribute of that name.
void check_attribute_name(std::string_view name);

// The rules of CloudEvents 1.0 that only a new event must keep. A stored one may date from before they were
// checked, and still has to be read, relayed and restored. Throws kInvalid, naming the attribute.
// The event's cut characters must not have been mended yet.
void check_new_attributes(json::View event);

}  // namespace donelog
