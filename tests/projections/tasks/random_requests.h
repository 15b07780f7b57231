#pragma once

#include <array>
#include <random>
#include <string>

#include "tests/projections/tasks/fleet.h"

namespace donelog::testing {

// One request, which the rules may refuse.
inline void act_at_random(Fleet& fleet, std::mt19937_64& random) {
  const auto below = [&](std::uint64_t n) { return random() % n; };
  const std::string task = "t" + std::to_string(below(7));
  const TaskState state = below(2) == 0 ? TaskState::kDone : TaskState::kFailed;
  const std::string reason = std::array{"", "QC", "lint"}.at(below(3));
  const WakePolicy policy{.batch = 2, .wakes_per_hour = 0, .remind = 5s};
  const auto dice = below(100);
  if (dice < 10) {
    fleet->start({.task = task, .team = reason});
  } else if (dice < 35) {
    fleet->finish({.task = task, .state = state, .reason = reason, .wake = below(6) != 0});
  } else if (dice < 50) {
    fleet->ingest({{{.task = task,
                     .name = task + ".marker",
                     .sha256 = std::string(64, 'a'),
                     .time = fleet.disk.clock.now(),
                     .kind = static_cast<FileKind>(below(names_of(FileKind{}).size())),
                     .adopt = below(2) == 0,
                     .state = state,
                     .reason = reason}}});
  } else if (dice < 65) {
    fleet->acknowledge({.tasks = {{task, Position{below(number(fleet.disk.log().head()) * 2 + 1)}}}});
  } else if (dice < 70) {
    fleet->requeue({.tasks = {task}});
  } else if (dice < 74) {
    fleet.disk.append(event(std::to_string(random()), task, "task.someone_elses"));
  } else if (const DueWakes plan = fleet->due(policy); !plan.in_flight.empty()) {
    fleet->report({.wake = plan.in_flight[0].id, .outcome = static_cast<Outcome>(below(3))});
  } else if (!plan.due.empty()) {
    fleet.send(std::nullopt, policy);
  }
}

}  // namespace donelog::testing
