#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "projections/fleet/membership/role.h"
#include "projections/tasks/model/debt.h"

namespace donelog {

class FleetState;
class TaskTable;

struct PickupCount {
  Pickup pickup{};
  std::uint64_t endings = 0;
};
BOOST_DESCRIBE_STRUCT(PickupCount, (), (pickup, endings))

// The size of the inbox. It costs the same however large that is.
struct Summary {
  std::uint64_t tasks = 0;
  std::uint64_t adopted = 0;      // Of those, the tasks whose open endings are all adopted.
  std::uint64_t unsent = 0;       // Endings that wait on a runner: owed, built or parked.
  std::vector<PickupCount> open;  // One for each open state.
  std::optional<Time> oldest;     // Of the first open ending to be recorded, leaving out adopted tasks.
  Position head{};
  std::optional<Role> role;      // In a fleet.
  std::optional<Time> retry_at;  // The end of the backoff that the failed wakes of [pickup] share.
  bool has_schedules = false;    // Some dispatch has had a schedule id.
};
BOOST_DESCRIBE_STRUCT(Summary, (),
                      (tasks, adopted, unsent, open, oldest, head, role, retry_at, has_schedules))

struct SummaryQuery {
  std::vector<std::string> team;  // Only the endings of these teams. None means all.
};
BOOST_DESCRIBE_STRUCT(SummaryQuery, (), (team))

// The store's role, with the machines that its oldest debts wait for. None outside a fleet.
std::optional<Role> role_of(const TaskTable& table, const FleetState& fleet);

// The open endings in one state.
std::uint64_t count_in(const Summary& summary, Pickup pickup);

}  // namespace donelog
