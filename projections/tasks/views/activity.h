#pragma once

// What happened to tasks, listed in the `tasks` projection by when it happened and not by when it was
// recorded. So `stats` costs what its window holds, and adopted history is on its real dates.

#include <optional>
#include <string>
#include <vector>

#include "engine/subscription/projection.h"
#include "projections/tasks/model/task.h"

namespace donelog {

// A start, an ending, an acknowledgement, or one task's part in a wake that went out or may have.
struct TaskActivity {
  Time time;
  std::string task;
  std::string team;
  std::optional<Attempt> begins;  // An ending begins an attempt that had no start.
  std::optional<TaskState> state;
  std::optional<Duration> duration;
  std::string wake;
  // Of an ending that 0.1.0 took from a file, which it did not ask for a team. The file's content is in the
  // log.
  std::optional<Position> unread;
  // How long each ending had waited for this wake, or else for this acknowledgement. Reminders, escalations
  // and adopted history have none.
  std::vector<Duration> waits;
};
BOOST_DESCRIBE_STRUCT(TaskActivity, (), (time, task, team, begins, state, duration, wake, unread, waits))

struct ActivityQuery {
  std::optional<Time> since;  // Both bounds are inclusive.
  std::optional<Time> until;
  std::string after;  // The `next` of the page before.
};
BOOST_DESCRIBE_STRUCT(ActivityQuery, (), (since, until, after))

struct ActivityPage {
  std::vector<TaskActivity> rows;  // By time.
  std::optional<Unmasked> next;
};
BOOST_DESCRIBE_STRUCT(ActivityPage, (), (rows, next))

// The highest attempt that has started or ended.
Attempt latest_begun(const Task& task);
// `task` is as `fact` has left it, and `begun` was its `latest_begun` before. For a `Moved`, which may make
// it forget an ending, it is as the fact found it.
void note_activity(State& state, const Task& task, const Fact& fact, Attempt begun);

ActivityPage read_activity(const State& state, const ActivityQuery& query);

}  // namespace donelog
