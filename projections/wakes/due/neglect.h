#pragma once

#include <optional>
#include <string>
#include <vector>

#include "projections/tasks/model/fact.h"

namespace donelog {

class TaskService;

// The tasks of one collector with an ending that has been open too long. Adopted history does not count.
struct Neglect {
  std::string collector;
  Duration limit{};
  std::uint64_t tasks = 0;
  std::optional<TaskId> oldest;
  std::optional<Time> since;  // When that one's was opened.
};
BOOST_DESCRIBE_STRUCT(Neglect, (), (collector, limit, tasks, oldest, since))

// One for each collector in the store's settings. Its cost follows the tasks that it finds.
std::vector<Neglect> find_neglect(TaskService& tasks, const std::string& store);

}  // namespace donelog
