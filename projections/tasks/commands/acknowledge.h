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

struct AckTarget {
  TaskId task;
  std::optional<Position> through;  // With neither this nor `only`, it means the task's only open ending.
  std::vector<Position> only;       // Exactly these endings, and no earlier one.
};
BOOST_DESCRIBE_STRUCT(AckTarget, (), (task, through, only))

// One of `tasks`, `wake` and `adopted`.
struct Acknowledge {
  std::string id;
  std::vector<AckTarget> tasks;
  std::string wake;
  bool adopted = false;  // The adopted endings of up to 1,000 tasks. Ask again until the answer is empty.
  TaskId executor;       // The task that the caller is working on, if any.
  std::vector<std::string> teams;  // Only their endings. None means all.
  std::string by;                  // Who acknowledges.
  std::string note;
  std::string token;  // The owner's own: the name of the caller's.
};
BOOST_DESCRIBE_STRUCT(Acknowledge, (), (id, tasks, wake, adopted, executor, teams, by, note))

struct Acknowledged {
  TaskId task;
  bool duplicate = false;  // Nothing was left to clear.
  std::uint64_t open = 0;  // Later endings, which are still owed.
};
BOOST_DESCRIBE_STRUCT(Acknowledged, (), (task, duplicate, open))

// Nothing if no ending is left to clear. Throws kConflict if it is not clear which ending is meant.
std::optional<Moved> decide(const Task& task, const AckTarget& target,
                            std::span<const std::string> teams = {});

// Closes debts. Throws kNotFound for an unknown task or wake.
std::vector<Acknowledged> carry_out(Transaction& transaction, const Acknowledge& acknowledge);

}  // namespace donelog
