#pragma once

#include "projections/tasks/commands/start.h"

namespace donelog {

// An attempt has died when every process that was attached to it is gone, and it has no ending.
struct Attach {
  std::string id;
  TaskId task;
  std::optional<Attempt> attempt;  // None means the latest.
  ProcessId process;
  std::optional<bool> launched;  // As in `Attached`.
  Unmasked masks;                // As in `Start`.
};
BOOST_DESCRIBE_STRUCT(Attach, (), (id, task, attempt, process, launched, masks))

// Nothing if the attempt has ended, or has the process. Throws kNotFound if this store did not start it.
std::optional<Attached> decide(const Task& task, const Attach& attach, std::string_view writer);

Running carry_out(Transaction& transaction, const Attach& attach);

}  // namespace donelog
