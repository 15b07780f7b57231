#include "projections/wakes/due/local_wakes.h"

#include "projections/tasks/model/endings.h"
#include "projections/tasks/task_service.h"
#include "projections/wakes/due/begin_wake.h"
#include "projections/wakes/due/hold.h"
#include "projections/wakes/due/planner.h"
#include "projections/wakes/due/report_wake.h"

namespace donelog {

DueWakes LocalWakes::due(const WakePolicy& policy) {
  auto reading = tasks_.read();
  DueWakes plan = plan_pass(reading.table(), reading.fleet(), policy, tasks_.now());
  plan.head = reading.head();
  return plan;
}

Wake LocalWakes::begin(const BeginWake& request) {
  return with_texts(tasks_.log(), tasks_.execute(request));
}

void LocalWakes::report(const WakeReport& report) {
  tasks_.execute(report);
}

void LocalWakes::hold(const Holds& holds) {
  tasks_.execute(holds);
}

std::uint64_t LocalWakes::doubt_wakes() {
  const std::string why = "the store was restored, and may have lost the record of a wake";
  for (const Wake& wake : due({}).in_flight) report({.wake = wake.id, .detail = why});
  auto locked = tasks_.lock();
  return locked.change_inbox([&](const Task& task, const FleetState& fleet) {
    return doubt(task, why,
                 [&](const Debt& debt) { return !fleet.in_fleet() || debt.stamp.writer == locked.writer(); });
  });
}

}  // namespace donelog
