#pragma once

#include <optional>
#include <string>

#include "projections/tasks/model/fact.h"

namespace donelog {

class Transaction;

struct SignOfLife {
  std::string id;
  TaskId task;
  std::optional<Attempt> attempt;  // None means the latest.
};
BOOST_DESCRIBE_STRUCT(SignOfLife, (), (id, task, attempt))

struct Heard {
  TaskId task;
  Attempt attempt{};
  std::optional<Duration> idle;  // The silence that would now raise an alert. None if no alert is to come.
  bool running = false;          // The attempt has started, and has no ending.
  bool cancelled = false;
};
BOOST_DESCRIBE_STRUCT(Heard, (), (task, attempt, idle, running, cancelled))

// Puts off the attempt's alert of silence, and records nothing. Throws kNotFound for an unknown task.
Heard carry_out(Transaction& transaction, const SignOfLife& sign);

}  // namespace donelog
