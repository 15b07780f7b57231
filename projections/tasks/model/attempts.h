#pragma once

// The rules for attempts that have not ended. Each is pure.

#include <optional>
#include <string_view>
#include <vector>

#include "projections/tasks/lifecycle.h"
#include "projections/tasks/model/task.h"

namespace donelog {

Started decide(const Task& task, const Start& start, Time now);

// After a start: the ending for this store's oldest live run, if the task has too many to watch.
std::optional<Exited> run_to_give_up(const Task& task, std::string_view writer);

// Nothing if the attempt has ended, or has the process. Throws kNotFound if this store did not start it.
std::optional<Attached> decide(const Task& task, const Attach& attach, std::string_view writer);

// Nothing if the run has no process and no deadline to watch.
std::optional<WatchedAttempt> watched_attempt_of(const Task& task, const Run& run);

// Nothing unless the run has a deadline that was set while the clock was ahead.
std::optional<DeadlineMoved> decide_new_deadline(const Run& run, Time now);

// The alert, if the deadline of this store's run has passed and is still watched.
std::optional<Ended> decide_overdue(const Task& task, Attempt attempt, std::string_view writer, Time now);

}  // namespace donelog
