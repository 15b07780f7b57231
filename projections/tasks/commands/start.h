#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>

#include "projections/tasks/model/fact.h"

namespace donelog {

class Transaction;
struct Task;

struct Start {
  std::string id;
  TaskId task;
  std::string team;  // Empty means the task's.
  std::string schedule_id;
  std::optional<ProcessId> process;
  std::optional<Duration> deadline;  // From now.
  bool wake = true;                  // If not, each ending of the attempt is as with `Finish::wake` off.
  // For a sender's own `run`: the wakes in a row that have led to nothing but such runs. Otherwise 0.
  std::uint32_t chain = 0;
  std::string group;  // Empty means that of its expectation, or of an attempt before it that did not succeed.
  std::optional<Duration> idle;
  std::string title;
  std::string directory;
  Unmasked log;    // The absolute path of a file that the executor prints to.
  Unmasked masks;  // `Secrets::hashes` of what must be masked in it. They are not recorded.
  std::optional<bool> is_run;
};
BOOST_DESCRIBE_STRUCT(Start, (),
                      (id, task, team, schedule_id, process, deadline, wake, chain, group, idle, title,
                       directory, log, masks, is_run))

struct Running {
  TaskId task;
  Attempt attempt{};
  Position position{};            // Of the attempt's start.
  bool wake = true;               // Off if the start asked for that, or its chain is too long.
  std::vector<Attempt> overlaps;  // The earlier attempts that have a process and no ending.
};
BOOST_DESCRIBE_STRUCT(Running, (), (task, attempt, position, wake, overlaps))

Started decide(const Task& task, const Start& start, Time now);

// Opens the task's next attempt, or the one that is expected.
Running carry_out(Transaction& transaction, const Start& start);

}  // namespace donelog
