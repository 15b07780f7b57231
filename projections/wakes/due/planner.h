#pragma once

#include "projections/fleet/membership/fleet_state.h"
#include "projections/tasks/views/task_table.h"
#include "projections/wakes/due/wakes.h"

namespace donelog {

// What a collector's pass has to do at `now`: wakes before escalations and reminders, and failures before
// successes. Its cost follows `policy.max`, not the number of tasks or endings. Throws kInvalid for a policy
// that could send nothing.
DueWakes plan_pass(const TaskTable& table, const FleetState& fleet, const WakePolicy& policy, Time now);

// The id of the failed wake that these tasks' carried endings retry, if they are all that is left of it and
// no other task has joined. Otherwise empty, so that one id never names two wakes that go out.
std::string id_to_keep(const TaskTable& table, const Wake& wake, std::span<const Task> tasks,
                       const std::function<bool(const Ending&)>& is_carried);

}  // namespace donelog
