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

struct Finish {
  std::string id;
  TaskId task;
  TaskState state = TaskState::kUnknown;  // Done, failed, blocked or escalated.
  std::string reason;
  std::string report;
  json::Raw data;
  std::optional<Attempt> attempt;  // None means the latest.
  bool wake = true;
  std::string schedule_id;  // From a context file. It counts if the attempt's start had none.
  // When a saved request was first made. It then ends the attempt that was the latest at that time.
  std::optional<Time> time;
  // Set if `attempt` came from the variables of a `run` that is gone. The caller may then be working on a
  // newer attempt, so while one runs, the ending is never a repeat.
  std::optional<bool> outlived_run;
  std::string team;  // This and the directory count where the attempt's start has none.
  std::string directory;
  Unmasked masks;                    // As in `Start`.
  std::optional<LastOutput> output;  // From an executor whose output the owner cannot see.
};
BOOST_DESCRIBE_STRUCT(Finish, (),
                      (id, task, state, reason, report, data, attempt, wake, schedule_id, time, outlived_run,
                       team, directory, masks, output))

struct Finished {
  TaskId task;
  Attempt attempt{};
  TaskState state{};
  Position position{};           // Of the ending, or of the one that it repeats.
  bool duplicate = false;        // It repeats an ending, and owes nothing.
  std::optional<Attempt> newer;  // After `outlived_run`, the newer attempt that is still running.
  bool shares_stream = false;    // The task's name is that of a stream which an application began.
};
BOOST_DESCRIBE_STRUCT(Finished, (), (task, attempt, state, position, duplicate, newer, shares_stream))

// The SHA-256, in hex, of what a `finish` says: its state, reason, report and data.
std::string content_digest(const Finish& finish);

// A result and a new ending, or only what is new about a repeat. `writer` is this store's.
std::vector<Change> decide(const Task& task, const Finish& finish, std::string_view writer, Time now);

// Records a result and its ending. Unless that repeats the attempt's latest ending, it opens a debt.
Finished carry_out(Transaction& transaction, const Finish& finish);

}  // namespace donelog
