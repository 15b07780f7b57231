#pragma once

#include <string>
#include <string_view>

#include "engine/log/event.h"
#include "engine/log/record.h"

namespace donelog {

// The source of the events that the store with this id writes itself.
inline std::string own_source(std::string_view store_id) {
  return std::string(kOwnSourcePrefix).append(store_id);
}

// Whether a record is a store's note about its own log, with a type that starts so.
inline bool is_store_note(const Record& record, std::string_view type = "donelog.") {
  return record.line().find(kOwnSourcePrefix) != std::string_view::npos && record.type().starts_with(type) &&
         record.event()["source"].string().starts_with(kOwnSourcePrefix);
}

}  // namespace donelog
