#pragma once

// In a fleet, a task's facts come from several machines. A process, a marker file or a second `finish` speaks
// of one machine alone, so their rules see only this store's part of the task. Each function is pure, and
// takes this store's `writer`. Outside a fleet, the part is the whole.

#include <string_view>

#include "projections/tasks/model/task.h"

namespace donelog {

// Null if this store did not start the attempt.
const Run* own_run(const Task& task, Attempt attempt, std::string_view writer);

// The attempt that is meant here if none is named. That is the task's latest, unless this store's own latest
// still runs, or the task's has a process on another machine.
Attempt current_attempt(const Task& task, std::string_view writer);

// The run that a `finish` cites, or null. It is this store's, unless the attempt `is_named` and was started
// only elsewhere: that is how a person ends a run whose machine is lost.
const Run* run_to_end(const Task& task, Attempt attempt, bool is_named, std::string_view writer);

// This store's runs and endings. Of `attempt` it holds only `run`, the endings about that, and the missed
// deadlines that another such ending would settle. If `run` is null and the attempt is known from elsewhere,
// a run with no identity stands for it.
Task local_part(const Task& task, Attempt attempt, const Run* run, std::string_view writer);

}  // namespace donelog
