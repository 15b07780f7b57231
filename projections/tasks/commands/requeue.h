#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>

#include "projections/tasks/model/fact.h"

namespace donelog {

class Transaction;
struct Task;

struct Requeue {
  std::string id;
  std::vector<TaskId> tasks;
  TaskId executor;
  std::vector<std::string> teams;  // The owner's own: only their endings. None means all.
  std::vector<Position> only;      // Exactly these endings of the tasks. None means all.
};
BOOST_DESCRIBE_STRUCT(Requeue, (), (id, tasks, executor, only))

struct Requeued {
  TaskId task;
  bool duplicate = false;  // It was waiting for its first try already.
};
BOOST_DESCRIBE_STRUCT(Requeued, (), (task, duplicate))

// Nothing if every open ending is waiting for its first try already. A debt `is_stranded` if it waits on a
// machine that may never be heard from again.
std::optional<Moved> decide_requeue(const Task& task, const DebtTest& is_stranded,
                                    const Requeue& requeue = {});

// Makes each task's open endings owed again, at once. Throws kNotFound if a task has none, and kConflict
// while a runner may be sending for it.
std::vector<Requeued> carry_out(Transaction& transaction, const Requeue& requeue);

}  // namespace donelog
