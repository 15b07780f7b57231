#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/subscription/projection.h"
#include "projections/tasks/model/task.h"
#include "projections/tasks/model/wake_pacing.h"
#include "projections/tasks/views/summary.h"
#include "projections/tasks/views/task_list.h"

namespace donelog {

// The `tasks` projection: each task as `evolve` leaves it, and the lists that find tasks without a search.
// It holds the fleet's `FleetState` too.
class TasksProjection final : public Projection {
 public:
  std::string name() const override { return "tasks"; }
  std::uint32_t version() const override { return 1; }
  Filter filter() const override { return task_and_fleet_events(); }
  void apply(const Record& record, State& state) override;
};

// One task's part in a wake.
struct WakePart {
  std::string task;
  std::vector<Position> intents;  // Of the latest try. They cite its endings.
  bool reminder = false;
  bool took_token = false;
  Step step{};               // The latest.
  Stamp stamp;               // Of that step.
  bool is_replaced = false;  // A later wake has taken some of its endings.
};

// Reads a part's intents from the log.
std::vector<Moved> intents_of(Log& log, const WakePart& part);

// Which tasks of a queue to visit.
enum class Urgency { kFailures, kSuccesses };  // By whether all of their endings in it are done.

// Reads what `TasksProjection` wrote.
class TaskTable final : public TaskList {
 public:
  explicit TaskTable(const State& state) : state_(state) {}

  Task task(const std::string& id) const override;
  Task with_backlog(Task task, const Selection& selection) const override;
  void each_task(std::string_view after, const TaskSink& visit) const override;
  void each_in_inbox(std::string_view after, bool skip_adopted, const TaskSink& visit) const override;

  // Tasks with a run of this source that has a process or a deadline to watch.
  void each_watched(const std::string& source, const TaskSink& visit) const;
  // All but its head.
  Summary summary() const;

  // Visits the tasks in a queue other than that of reminders, by their oldest ending in it. Retries are by
  // their last try instead, so that they take turns. Each comes with that position.
  void each_waiting(Queue queue, Urgency urgency,
                    const std::function<bool(Position, const std::string& task)>& visit) const;
  // Visits the tasks that await a reminder, by when the first such wake went out, from the time `from`.
  void each_awaiting_reminder(Time from,
                              const std::function<bool(Time, const std::string& task)>& visit) const;
  Backoffs backoffs() const;

  // Visits, in order, the endings after a position whose wake has failed, and that are now owed or parked.
  void each_failed(Pickup pickup, Position after,
                   const std::function<bool(Position, std::string_view task)>& visit) const;
  // The tasks that have such an ending.
  std::uint64_t failed_tasks() const;

  // Empty for a wake that is not known.
  std::vector<WakePart> parts_of(const std::string& wake) const;
  // The ids of wakes that have an intent and no outcome: those of this writer, or all.
  std::vector<std::string> in_flight(std::string_view writer = {}) const;
  Bucket bucket() const;

 private:
  const State& state_;
};

}  // namespace donelog
