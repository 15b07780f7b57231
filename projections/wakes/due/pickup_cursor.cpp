#include "projections/wakes/due/pickup_cursor.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/base/unicode.h"
#include "projections/tasks/task_service.h"

namespace donelog {
namespace {

constexpr std::string_view kPickupCursor = "pickup";

struct ParkedEnding {
  std::string task;
  Ref ref;
  Debt debt;
};

std::map<Position, ParkedEnding> parked_after(const TaskTable& table, Position after, std::uint64_t limit) {
  std::map<Position, ParkedEnding> parked;
  table.each_failed(Pickup::kParked, after, [&](Position position, std::string_view id) {
    if (parked.size() >= limit) return false;
    const Task task = table.with_backlog(
        table.task(std::string(id)),
        {.groups = [](const EndingGroup& group) { return group.pickup == Pickup::kParked; },
         .from = position,
         .limit = 1});
    for (const Ending& ending : task.endings) {
      if (ending.position == position) parked[position] = {task.id, ending.ref, ending.debt};
    }
    return true;
  });
  return parked;
}

std::string last_failure(Log& log, const std::string& task) {
  std::string detail;
  for_each_record(log, {.filter = {task, {"task.wake_failed"}}, .last = 1, .archive = ArchiveUse::kNone},
                  [&](const Record& record) {
                    const auto fact = to_fact(record);
                    if (const auto* moved = fact ? std::get_if<Moved>(&fact->change) : nullptr)
                      detail = printable(moved->detail);
                  });
  return detail;
}

// It stands just before the oldest ending that awaits a wake, or else at `head`. Its cost does not grow with
// their number.
CursorStatus pickup_status(const TaskTable& table, Position head) {
  const Summary summary = table.summary();
  CursorStatus status{.position = head, .lag = summary.unsent, .filter = task_events()};
  status.parked = count_in(summary, Pickup::kParked);
  status.held = table.failed_tasks();

  for (const Pickup pickup : {Pickup::kOwed, Pickup::kParked}) {
    table.each_failed(pickup, {}, [&](Position oldest, std::string_view /*task*/) {
      status.position = std::min(status.position, oldest - 1);
      return false;
    });
  }
  std::set<std::string> tasks;
  const auto take_first = [&](auto /*order*/, const std::string& task) {
    tasks.insert(task);
    return false;
  };
  for (const Urgency urgency : kUrgencies) table.queue(Queue::kFirstTries).each_waiting(urgency, take_first);
  table.queue(Queue::kFanOuts).each_since({}, take_first);
  for (const std::string& wake : table.wakes().in_flight()) {
    for (const WakePart& part : table.wakes().parts_of(wake)) tasks.insert(part.task);
  }
  for (const std::string& id : tasks) {
    for (const EndingGroup& group : table.task(id).open_groups()) {
      if (awaits_runner(group.pickup)) status.position = std::min(status.position, group.first - 1);
    }
  }
  return status;
}

std::vector<Parked> parked_endings(Log& log, const TaskTable& table, Position after, std::uint64_t limit) {
  std::vector<Parked> page;
  for (const auto& [position, ending] : parked_after(table, after, limit)) {
    page.push_back(
        {position, ending.task, ending.debt.failures, ending.debt.since, last_failure(log, ending.task)});
  }
  return page;
}

// A task's other endings stay as they are, so one that was sent is not sent again.
std::uint64_t retry_parked_endings(Transaction& transaction, const std::vector<Position>& positions) {
  const auto parked = parked_after(transaction.table(), {}, UINT64_MAX);
  const std::set<Position> chosen(positions.begin(), positions.end());
  for (const Position position : chosen) {
    if (!parked.contains(position)) throw not_parked(std::string(kPickupCursor), position);
  }
  std::map<std::string, std::vector<Ref>> endings;
  for (const auto& [position, ending] : parked) {
    if (chosen.empty() || chosen.contains(position)) endings[ending.task].push_back(ending.ref);
  }
  transaction.run([&] {
    for (const auto& [task, refs] : endings) {
      Moved again = moved_by(debts::kRequeue);
      again.endings = refs;
      transaction.add(task, std::move(again));
    }
  });
  return chosen.empty() ? parked.size() : chosen.size();
}

}  // namespace

BuiltIn pickup_cursor(TaskService& tasks) {
  BuiltIn pickup{std::string(kPickupCursor)};
  pickup.status = [&tasks] {
    auto locked = tasks.lock();
    const TaskTable table = locked.table();
    return pickup_status(table, locked.head());
  };
  pickup.parked = [&tasks](Position after, std::uint64_t limit) {
    return parked_endings(tasks.log(), tasks.read().table(), after, limit);
  };
  pickup.retry = [&tasks](const std::vector<Position>& positions) {
    auto locked = tasks.lock();
    Transaction transaction = locked.begin();
    return retry_parked_endings(transaction, positions);
  };
  return pickup;
}

}  // namespace donelog
