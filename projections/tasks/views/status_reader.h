#pragma once

// Tasks as people see them. Task state holds no free text, so that is read from the log here.

#include <optional>
#include <string>

#include "engine/log/log.h"
#include "projections/fleet/membership/fleet_state.h"
#include "projections/tasks/views/status.h"
#include "projections/tasks/views/task_list.h"
#include "projections/tasks/views/task_table.h"

namespace donelog {

struct EndingText {
  std::string reason;
  std::optional<std::string> report;
};

// Reads the texts of one task's endings. Past 16 MiB it cuts the rest short, so that an answer fits in
// memory.
class TextReader {
 public:
  explicit TextReader(Log& log) : log_(log) {}

  // `text` is the `Ending::text` of the ending at `position`.
  EndingText read(Position text, Position position);

 private:
  Log& log_;
  std::size_t bytes_ = 0;
};

// A query takes three steps, so that other requests wait only for the first and the last.

// The tasks of a page, each with the endings that it is to list.
struct FoundTasks {
  std::vector<Task> tasks;
  std::vector<std::string> keys;  // The `next` of a page that ends with each. None for named tasks.
  StatusPage page;                // With no tasks yet.
};
FoundTasks find_tasks(const TaskList& table, const StatusQuery& query);

// Makes a status of each, until the page holds enough text. Where a machine belongs it has a writer.
void describe_tasks(Log& log, FoundTasks& found, Time now);

// Names the machines, and says what each unsent ending waits for.
void add_circumstances(FoundTasks& found, const FleetState& fleet);

}  // namespace donelog
