#pragma once

// The rules for deadlines and silences. No request asks for these: the owner applies them as time passes.

#include <optional>
#include <string_view>

#include "projections/tasks/model/task.h"

namespace donelog {

Ended alert_for(const Run& run, Alert alert, std::string reason);

// Nothing unless the run has a deadline that was set while the clock was ahead.
std::optional<DeadlineMoved> decide_new_deadline(const Run& run, Time now);

// The alert, if the deadline of this store's run has passed and is still watched.
std::optional<Ended> decide_overdue(const Task& task, Attempt attempt, std::string_view writer, Time now);

// The alert for this store's run, which has been silent for as long as it may, if that is still watched.
std::optional<Ended> decide_idle(const Task& task, Attempt attempt, std::string_view writer);

}  // namespace donelog
