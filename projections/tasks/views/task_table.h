#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/subscription/projection.h"
#include "projections/tasks/model/task.h"
#include "projections/tasks/model/wake_pacing.h"
#include "projections/tasks/views/activity.h"
#include "projections/tasks/views/notes.h"
#include "projections/tasks/views/queues.h"
#include "projections/tasks/views/summary.h"
#include "projections/tasks/views/task_list.h"
#include "projections/tasks/views/wake_table.h"

namespace donelog {

// The `tasks` projection: each task as `evolve` leaves it, and the lists that find tasks without a search.
// It holds the fleet's `FleetState` too.
class TasksProjection final : public Projection {
 public:
  std::string name() const override { return "tasks"; }
  std::uint32_t version() const override { return 4; }
  Filter filter() const override { return with_notes(task_and_fleet_events()); }
  ArchiveUse archive_use() const override { return ArchiveUse::kNone; }
  void apply(const Record& record, State& state) override { apply_together({&record, 1}, state); }
  bool apply_together(std::span<const Record> records, State& state) override;
};

// Reads what `TasksProjection` wrote.
class TaskTable final : public TaskList {
 public:
  explicit TaskTable(const State& state) : state_(state) {}

  Task task(const std::string& id) const override;
  Task with_backlog(Task task, const Selection& selection) const override;
  void each_task(std::string_view after, const TaskSink& visit) const override;
  void each_in_inbox(const InboxPart& part, const TaskSink& visit) const override;
  void each_member(const std::string& fan_out, std::string_view after, const TaskSink& visit) const override;
  // `each_task`, and those that are archived among them.
  void each_known_task(std::string_view after, const TaskSink& visit) const;
  bool has_unended_member(const std::string& fan_out) const;
  // Whether any dispatch has had a schedule id. Until then an unresolved callback context is no news.
  bool has_schedules() const;

  // Tasks with a run of this source that has something to watch.
  void each_watched(const std::string& source, const TaskSink& visit) const;
  // All but its head. A task with endings of two of the teams counts twice.
  Summary summary(std::span<const std::string> teams = {}) const;

  QueueReader queue(Queue queue, const std::function<bool(const Lane&)>& wanted = {}) const {
    return {state_, queue, wanted};
  }
  WakeTable wakes() const { return WakeTable(state_); }
  ActivityPage activity(const ActivityQuery& query) const { return read_activity(state_, query); }

  // Visits, in order, the endings after a position whose wake has failed, and that are now owed or parked.
  void each_failed(Pickup pickup, Position after,
                   const std::function<bool(Position, std::string_view task)>& visit) const;
  // The tasks that have such an ending.
  std::uint64_t failed_tasks() const;

 private:
  const State& state_;
};

}  // namespace donelog
