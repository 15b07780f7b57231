#pragma once

#include "projections/tasks/commands/finish.h"

namespace donelog {

// An attempt's processes have ended.
struct Exited {
  std::string id;
  TaskId task;
  Attempt attempt{};
  TaskState state = TaskState::kDied;  // Or done or failed, where the exit status stands in for `finish`.
  std::string reason;
  std::optional<std::uint64_t> processes;  // If given, it counts only while the attempt has just so many.
  std::string start;                 // The owner's own: the `WatchedAttempt::start` of the run that is meant.
  std::optional<LastOutput> output;  // As in `Finish`.
};
BOOST_DESCRIBE_STRUCT(Exited, (), (id, task, attempt, state, reason, processes, output))

// Nothing if the run has ended, has gained a process or is another store's.
std::vector<Change> decide(const Task& task, const Exited& exited, std::string_view writer, Time now);

// Ends the attempt, unless it has an ending: then it records nothing, and the reply is a duplicate.
Finished carry_out(Transaction& transaction, const Exited& exited);

}  // namespace donelog
