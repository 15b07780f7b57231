#pragma once

#include <string>

#include "projections/tasks/model/fact.h"

namespace donelog {

class Transaction;

struct Reopen {
  std::string id;
  TaskId task;
  Position position{};  // Of the ending.
  TaskId executor;
};
BOOST_DESCRIBE_STRUCT(Reopen, (), (id, task, position, executor))

struct OpenAgain {
  TaskId task;
  Position position{};     // Of the debt that is now open.
  bool duplicate = false;  // It was open already.
};
BOOST_DESCRIBE_STRUCT(OpenAgain, (), (task, position, duplicate))

// Opens a new debt for a closed ending. The old one stays closed, so that stores agree on it in whichever
// order their facts arrive. Throws kNotFound if the task has no ending there.
OpenAgain carry_out(Transaction& transaction, const Reopen& reopen);

}  // namespace donelog
