#pragma once

// A query about tasks, and its reply. status_reader.h answers it.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "projections/tasks/model/debt.h"
#include "projections/tasks/model/fact.h"
#include "projections/tasks/model/vocabulary.h"

namespace donelog {

// What a collector needs to act on an ending, besides its state and reason. Each reply that has these
// describes them as members of its own.
struct EndingDetails {
  std::string team;
  std::string title;
  std::string directory;
  std::optional<double> duration;  // In seconds, from its start to its ending.
  json::Raw data;
  std::optional<LastOutput> output;
  std::string group;
};

// To the millisecond, and back.
inline double to_seconds(Duration duration) {
  return static_cast<double>(duration / 1ms) / 1000;
}
inline Duration from_seconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

// An ending that nobody has acknowledged. An alert is listed as one whose state is running, and a
// quarantined file as one whose state is unknown.
struct OpenEnding : EndingDetails {
  Attempt attempt{};
  TaskState state{};
  std::string reason;
  std::optional<std::string> report;
  Position position{};
  Time time;
  Pickup pickup{};
  std::optional<std::string> wake;  // The newest wake that carried it.
  std::uint32_t failures = 0;       // Of that wake.
  std::optional<Time> retry_at;     // No sooner. `Summary::retry_at` may be later.
  CallbackContext callback_context = CallbackContext::kUnresolved;
  bool from_file = false;
  std::optional<std::string> machine;  // In a fleet, where it ended. Its report's path is that machine's.
  // A machine that may have sent its wake already. The wake waits until more of that machine's log arrives.
  std::optional<std::string> awaits;
  std::optional<Alert> alert;
  std::optional<std::string> collector;  // Of that wake.
  std::vector<std::string> escalated;    // The collectors whose escalation went out, or may have.
  bool waits_for_group = false;
  bool reopened = false;
  std::vector<std::string> held;  // The causes for which a runner has left it unsent so far.
};
BOOST_DESCRIBE_STRUCT(OpenEnding, (),
                      (attempt, state, reason, report, position, time, pickup, wake, failures, retry_at,
                       callback_context, from_file, machine, awaits, team, title, directory, duration, data,
                       output, group, alert, collector, escalated, waits_for_group, reopened, held))

// An attempt that has a process and no ending, though a later one has started.
struct EarlierAttempt {
  Attempt attempt{};
  Position position{};  // This and the time are those of its start.
  Time time;
  std::vector<std::int32_t> pids;
  std::optional<std::string> machine;
};
BOOST_DESCRIBE_STRUCT(EarlierAttempt, (), (attempt, position, time, pids, machine))

// Its details are those of the latest attempt, and of the ending that set its state.
struct Status : EndingDetails {
  TaskId task;
  Attempt attempt{};
  TaskState state{};
  std::string reason;
  Position position{};  // Of the event that set the state.
  Pickup pickup{};
  Time time;                                        // When the state was set.
  std::vector<OpenEnding> open;                     // Oldest first.
  std::optional<CallbackContext> callback_context;  // Of the ending that set the state.
  std::optional<Time> deadline;  // This and the pids are those of an attempt that is running.
  std::vector<std::int32_t> pids;
  std::optional<std::string> machine;  // In a fleet, where the state was set. The pids are that machine's.
  std::uint64_t open_count = 0;        // More than `open` lists, if the query has `endings`.
  std::vector<EarlierAttempt> earlier;
  std::optional<Duration> idle;  // The silence that will raise an alert.
};
BOOST_DESCRIBE_STRUCT(Status, (),
                      (task, attempt, state, reason, position, pickup, time, open, team, callback_context,
                       deadline, pids, machine, open_count, earlier, title, directory, duration, data, output,
                       group, idle))

struct StatusQuery {
  std::vector<std::string> tasks;  // These, in this order and on one page. None means all, by name.
  bool inbox = false;              // Instead, those with an open ending: failures first, then oldest first.
  bool skip_adopted = false;       // Leave out of the inbox the tasks whose open endings are all adopted.
  std::optional<TaskState> state;  // A task with an earlier attempt that still runs counts as running too.
  std::string after;               // The `next` of the page before.
  std::uint32_t limit = 1000;
  std::optional<Position> as_of;  // Answer as the log stood then. It must not be past the head.
  // For a cost that does not grow with a task's open endings: list its oldest so many and its newest few.
  std::optional<std::uint32_t> endings;
  std::vector<std::string> teams;  // Only their tasks and their endings. None means all.
  std::string group;               // Only its members.
  bool brief = false;              // Leave out titles, directories, data and output, which take time to read.
};
BOOST_DESCRIBE_STRUCT(StatusQuery, (),
                      (tasks, inbox, skip_adopted, state, after, limit, as_of, endings, teams, group, brief))

struct StatusPage {
  std::vector<Status> tasks;
  std::vector<std::string> missing;  // Named tasks that the log does not know.
  std::optional<Unmasked> next;      // Set if there may be more, even after an empty page.
  Position head{};                   // The page reflects the log through here.
  bool has_schedules = false;        // As in `Summary`.
};
BOOST_DESCRIBE_STRUCT(StatusPage, (), (tasks, missing, next, head, has_schedules))

}  // namespace donelog
