#pragma once

#include <cstddef>
#include <string>

#include "projections/tasks/tasks.h"

namespace donelog {

// The inbox for an agent's prompt, in whole lines. It is empty if there is nothing to say. It lists as many
// tasks as fit in `room`, failures first, and counts the others, so its cost does not grow with the inbox.
// No `ack` command in it clears an ending that it does not list.
// `room` is in UTF-16 units, of which no character takes less than one. `tasks` is null if there is no store.
std::string render_briefing(Tasks* tasks, const std::string& store, Time now, std::size_t room);

}  // namespace donelog
