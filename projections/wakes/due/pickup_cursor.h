#pragma once

// The runner decides from task state and keeps no cursor, so these read that state as one.

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/subscription/cursors.h"
#include "projections/tasks/commands/transaction.h"

namespace donelog {

inline constexpr std::string_view kPickupCursor = "pickup";

// It stands just before the oldest ending that awaits a wake, or else at `head`. Its cost does not grow with
// their number.
CursorStatus pickup_status(const TaskTable& table, Position head);

std::vector<Parked> parked_endings(Log& log, const TaskTable& table, Position after, std::uint64_t limit);

// As `Cursors::retry`. A task's other endings stay as they are, so one that was sent is not sent again.
std::uint64_t retry_parked_endings(Transaction& request, const std::vector<Position>& positions);

}  // namespace donelog
