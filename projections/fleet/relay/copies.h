#pragma once

// What an event is like in transit. An abridged copy stands in for one that is redacted, is gone with the
// archive, holds a sealed key or is too large. It has the original's source and id, and a store that has
// either takes the other as a duplicate.

#include <optional>
#include <string>
#include <string_view>

#include "engine/log/event.h"
#include "engine/log/record.h"
#include "projections/secrets/secrets.h"

namespace donelog::relay {

// The same for the events of one request to donelog, which were appended together. Empty for other events.
std::string request_of(std::string_view source, std::string_view id);

// Whether one of donelog's own events speaks of its log's positions, and so stays there.
bool stays_home(std::string_view type);

bool is_abridged(json::View event);
std::string as_abridged(std::string_view event);

// A fact with no `data` and short texts. Nothing if the record is no fact, or has nothing to cut.
std::optional<std::string> cut_short(const Record& record);

// donelog's own event with any sealed key masked, so that no ending is held back. Throws as
// `Secrets::refuse_in` does for any other.
Event without_keys(Event event, const Secrets& secrets);

}  // namespace donelog::relay
