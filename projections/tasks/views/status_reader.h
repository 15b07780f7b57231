#pragma once

// Tasks as people see them.

#include <optional>
#include <string>

#include "engine/log/local_log.h"
#include "projections/fleet/membership/fleet_state.h"
#include "projections/tasks/views/status.h"
#include "projections/tasks/views/task_list.h"
#include "projections/tasks/views/task_table.h"

namespace donelog {

// A query takes three steps, so that other requests wait only for the first and the last.

// The tasks of a page, each with the endings that it is to list.
struct FoundTasks {
  std::vector<Task> tasks;
  std::vector<std::string> keys;   // The `next` of a page that ends with each. None for named tasks.
  std::vector<std::string> teams;  // Whose endings are to be listed.
  StatusPage page;                 // With no tasks yet.
};
FoundTasks find_tasks(const TaskList& table, const StatusQuery& query);

// Makes a status of each, until the page holds enough text. Where a machine belongs it has a writer.
void describe_tasks(LocalLog& log, FoundTasks& found, Time now, bool brief);

// Names the machines, and says what each unsent ending waits for.
void add_circumstances(FoundTasks& found, const FleetState& fleet);

}  // namespace donelog
