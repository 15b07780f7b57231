#pragma once

// What the commands that list tasks have in common.

#include <functional>
#include <string>
#include <vector>

#include "cli/client/render/table.h"
#include "engine/client/connection.h"
#include "projections/tasks/views/status.h"
#include "projections/wakes/holdups/holdups.h"

namespace donelog::cli {

// The characters of free text that a row of a table shows.
inline constexpr std::size_t kRowTextCharacters = 100;

// Visits every task that `query` matches, a page at a time. Returns the named tasks that the log lacks.
std::vector<std::string> for_each_status(Connection& owner, StatusQuery query,
                                         const std::function<void(const Status&, bool has_schedules)>& visit);

// A status as --json prints it.
std::string status_json(const Status& status);

// Prints statuses as `status` does: as a table, or as JSON.
class StatusPrinter {
 public:
  // Ages count from `now`.
  StatusPrinter(Output& out, bool reasons_in_full, Time now = SystemClock().now());

  // `has_schedules` is as in `Summary`.
  void add(const Status& status, bool has_schedules);
  // Call it after the last.
  void flush() { table_.flush(); }
  bool empty() const { return empty_; }

 private:
  Output& out_;
  Table table_;
  bool reasons_in_full_;
  Time now_;
  bool empty_ = true;
};

// Tells of each holdup as a note, or with --json as a warning.
void tell_holdups(Output& out, const std::vector<Holdup>& holdups);

Cell cell_for(std::optional<CallbackContext> context);
Cell cell_for(TaskState state);
// For an open ending, which may be an alert.
Cell cell_for(TaskState state, std::optional<Alert> alert);
Cell cell_for(Pickup pickup);
Cell cell_for(Attempt attempt);
// How long before `now`.
Cell cell_for(Time time, Time now);

}  // namespace donelog::cli
