#include "projections/tasks/views/summary.h"

#include <algorithm>
#include <set>

#include "projections/fleet/membership/fleet_state.h"
#include "projections/tasks/views/task_table.h"

namespace donelog {

std::optional<Role> role_of(const TaskTable& table, const FleetState& fleet) {
  constexpr std::size_t kTasksLookedAt = 100;
  std::optional<Role> role = fleet.role();
  if (!role) return role;
  std::set<std::string> awaited;
  for (const Queue queue : {Queue::kFirstTries, Queue::kRetries, Queue::kSuspects}) {
    const QueueReader waiting = table.queue(queue);
    for (const Urgency urgency : kUrgencies) {
      waiting.each_waiting(urgency, [&, left = kTasksLookedAt](Position, const std::string& id) mutable {
        const Task task = table.with_backlog(table.task(id), in_queue(queue, 1));
        for (const Ending* ending : task.open_endings()) {
          const auto writer = fleet.awaited_for(ending->debt.stamp.writer, ending->debt.since);
          if (writer && queue_of(ending->debt) == queue) awaited.insert(*fleet.machine_of(*writer));
        }
        return --left > 0;
      });
    }
  }
  role->awaited.assign(awaited.begin(), awaited.end());
  return role;
}

std::uint64_t count_in(const Summary& summary, Pickup pickup) {
  const auto found = std::ranges::find(summary.open, pickup, &PickupCount::pickup);
  return found == summary.open.end() ? 0 : found->endings;
}

}  // namespace donelog
