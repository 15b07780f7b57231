#pragma once

#include <optional>
#include <string>
#include <vector>

#include "projections/tasks/model/fact.h"

namespace donelog {

class Transaction;

struct Cancel {
  std::string id;
  TaskId task;
  std::optional<Attempt> attempt;  // None means the latest.
  std::string reason;
  bool wake = true;
};
BOOST_DESCRIBE_STRUCT(Cancel, (), (id, task, attempt, reason, wake))

// A process of the attempt. `donelog run` itself is not listed, as it ends with its command.
struct CancelledProcess {
  ProcessId process;
  bool launched = false;              // By `donelog run`. Otherwise it was only named.
  std::optional<TaskId> shared_with;  // Another live attempt's task, which has it too.
};
BOOST_DESCRIBE_STRUCT(CancelledProcess, (), (process, launched, shared_with))

struct Cancelled {
  TaskId task;
  Attempt attempt{};
  TaskState state = TaskState::kCancelled;
  Position position{};
  bool duplicate = false;                   // It had been cancelled already.
  std::vector<CancelledProcess> processes;  // For the caller to end. The owner signals none.
  std::vector<ProcessId> others;  // Those of this store's other live attempts, which must be spared.
};
BOOST_DESCRIBE_STRUCT(Cancelled, (), (task, attempt, state, position, duplicate, processes, others))

// Ends an attempt that is running or expected. Throws kNotFound, or kConflict if it has ended otherwise.
Cancelled carry_out(Transaction& transaction, const Cancel& cancel);

}  // namespace donelog
