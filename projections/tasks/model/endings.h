#pragma once

// The rules that all roads to an ending share. Each is pure: it reads no clock and changes nothing.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "projections/tasks/model/task.h"

namespace donelog {

// What every road to an ending brings: `finish`, a death or a file.
struct ReportedEnding {
  TaskState state{};
  ResultWritten result;           // Its state, digest of the reason and callback context are filled in here.
  Pickup pickup = Pickup::kOwed;  // Where a new debt starts, if a wake is required.
  std::optional<std::string> file;
  std::optional<TaskState> unproven;  // As in `Ended`.
  std::optional<std::string> team;    // It counts if the attempt's start named none.
  std::string directory;              // It counts if the attempt had no start.
};

// Whether `reported` says nothing that `latest` does not, by state and reason.
bool matches(const Ending& latest, const ReportedEnding& reported);
// Whether one of the ending's latest results has this digest.
bool has_content(const Ending& ending, const std::string& sha256);

// Both of these take the task's `local_part`.
// A result and a new ending, which takes the place of an alert, and of an unproven ending in its
// state.
std::vector<Change> as_new(const Task& task, ReportedEnding reported);
// Only what is new about a repeat: its content, or that it is to wake nobody.
std::vector<Change> as_repeat(const Task& task, const Ending& latest, ReportedEnding reported);

// Takes `transition` for each open ending that it applies to and that is `chosen`. Nothing if there is none.
std::optional<Moved> move_debts(const Task& task, const Transition& transition,
                                const std::function<bool(const Ending&)>& chosen, std::string detail = {});

// Gives an ending at `time` its team, group and duration, from the whole task.
void place_in_task(Ended& ended, const Task& task, Time time);

// For an ending whose wake went out, or may have.
Moved waive_reminder(const Ending& ending, std::string why);

// For a store that does not know which wakes went out: makes the `chosen` debts uncertain, with no reminder.
std::vector<Change> doubt(const Task& task, std::string why, const DebtTest& chosen);

}  // namespace donelog
