#pragma once

// The requests that open an attempt and follow its processes. `Tasks` carries them out.

#include <optional>
#include <string>
#include <vector>

#include "engine/log/record.h"
#include "engine/process/identity.h"
#include "projections/tasks/model/vocabulary.h"

namespace donelog {

struct Start {
  std::string id;
  std::string task;
  std::string team;
  std::string schedule_id;
  std::optional<ProcessId> process;
  std::optional<Duration> deadline;  // From now.
  bool wake = true;                  // If not, each ending of the attempt is as with `Finish::wake` off.
  // For a sender's own `run`: the wakes in a row that have led to nothing but such runs. Otherwise 0.
  std::uint32_t chain = 0;
};
BOOST_DESCRIBE_STRUCT(Start, (), (id, task, team, schedule_id, process, deadline, wake, chain))

// An attempt has died when every process that was attached to it is gone, and it has no ending.
struct Attach {
  std::string id;
  std::string task;
  std::optional<Attempt> attempt;  // None means the latest.
  ProcessId process;
};
BOOST_DESCRIBE_STRUCT(Attach, (), (id, task, attempt, process))

struct Running {
  std::string task;
  Attempt attempt{};
  Position position{};            // Of the attempt's start.
  bool wake = true;               // Off if the start asked for that, or its chain is too long.
  std::vector<Attempt> overlaps;  // The earlier attempts that have a process and no ending.
};
BOOST_DESCRIBE_STRUCT(Running, (), (task, attempt, position, wake, overlaps))

// An attempt's processes have ended.
struct Exited {
  std::string id;
  std::string task;
  Attempt attempt{};
  TaskState state = TaskState::kDied;  // Or done or failed, where the exit status stands in for `finish`.
  std::string reason;
  std::optional<std::uint64_t> processes;  // If given, it counts only while the attempt has just so many.
  std::string start;  // The owner's own: the `WatchedAttempt::start` of the run that is meant.
};
BOOST_DESCRIBE_STRUCT(Exited, (), (id, task, attempt, state, reason, processes))

// An attempt of this store that has no ending, and has a process or a deadline to watch.
struct WatchedAttempt {
  std::string task;
  Attempt attempt{};
  std::vector<ProcessId> processes;
  std::optional<Time> deadline;  // None once it has alerted, or a later attempt has started.
  std::string start;             // The id of its start. A restored store can have two for one attempt.
};

// One step of a task's past, in words. An executor's text in it is quoted, printable and cut short.
struct HistoryLine {
  Position position{};
  Time time;
  std::string type;
  std::string text;
};
BOOST_DESCRIBE_STRUCT(HistoryLine, (), (position, time, type, text))

}  // namespace donelog
