#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "projections/tasks/views/status.h"
#include "projections/tasks/views/summary.h"

namespace donelog {

using InboxReader = std::function<StatusPage(const StatusQuery&)>;

// The inbox for an agent's prompt, in whole lines. It is empty if there is nothing to say. It lists as many
// tasks as fit in `room`, failures first, and counts the others, so its cost does not grow with the inbox.
// No `ack` command in it clears an ending that it does not list.
// `room` is in UTF-16 units, of which no character takes less than one. `summary` is that of `teams`.
std::string render_briefing(const Summary& summary, const InboxReader& read_inbox, const std::string& store,
                            Time now, std::size_t room, const std::vector<std::string>& teams = {});

}  // namespace donelog
