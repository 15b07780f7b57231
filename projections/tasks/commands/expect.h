#pragma once

#include <optional>
#include <string>
#include <vector>

#include "projections/tasks/model/fact.h"

namespace donelog {

class Transaction;

struct Expect {
  std::string id;
  std::vector<TaskId> tasks;
  std::optional<Duration> within;  // From now. None means that no alert is raised.
  std::string team;
  std::string group;
};
BOOST_DESCRIBE_STRUCT(Expect, (), (id, tasks, within, team, group))

struct Expected {
  TaskId task;
  Attempt attempt{};
  bool running = false;  // It has started already, so nothing was recorded.
};
BOOST_DESCRIBE_STRUCT(Expected, (), (task, attempt, running))

// Records that each task's next attempt should start, in place of any earlier expectation.
std::vector<Expected> carry_out(Transaction& transaction, const Expect& expect);

}  // namespace donelog
