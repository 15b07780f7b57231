#include "projections/wakes/due/planner.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "engine/base/error.h"

namespace donelog {
namespace {

// How many endings of a task's backlog are read to learn whether its wake must wait for another machine's
// log.
constexpr std::size_t kEndingsLookedAt = 200;

class Planner {
 public:
  Planner(const TaskTable& table, const FleetState& fleet, const WakePolicy& policy, Time now)
      : table_(table), fleet_(fleet), policy_(policy), now_(now), backoffs_(table.backoffs()) {}

  DueWakes plan() && {
    for (const std::string& id : table_.in_flight(fleet_.knows_fleet() ? fleet_.own_state().writer : "")) {
      Wake& wake = plan_.in_flight.emplace_back(Wake{.id = id});
      for (const WakePart& part : table_.parts_of(id)) {
        if (part.step != Step::kBuilt) continue;
        wake.reminder = part.reminder;
        wake.tasks.push_back(part.task);
      }
    }
    plan_.backed_off = !backoffs_.empty();
    for (const auto& [queue, backoff] : backoffs_) {
      if (!backoff.is_over(now_)) is_due(backoff.retry_at);
    }
    plan_wakes(/*reminder=*/false);
    plan_wakes(/*reminder=*/true);
    fleet_.may_send() ? apply_cap() : withhold_all();
    for (Wake& wake : plan_.due) complete(wake);
    plan_.role = fleet_.role();
    return std::move(plan_);
  }

 private:
  bool is_due(Time time) {
    if (time > now_) plan_.next = std::min(plan_.next.value_or(time), time);
    return time <= now_;
  }

  // Retries that are released share wakes with new endings. A retry after a backoff goes alone, since a new
  // ending must not fail for being beside one that the sender refuses.
  void plan_wakes(bool reminder) {
    const Queue retries = retry_queue(reminder, /*suspect=*/false);
    const bool is_released = room_for_retries(backoffs_, retries, policy_.batch, now_) == kAllTasks;
    begin_wakes(reminder, kAllTasks);
    if (reminder && policy_.remind > Duration{}) add_reminders();
    for (const Urgency urgency : {Urgency::kFailures, Urgency::kSuccesses}) {
      if (!reminder) add_from(Queue::kFirstTries, urgency);
      if (is_released) add_from(retries, urgency);
    }
    if (!is_released) plan_retries(retries, reminder);
    plan_retries(retry_queue(reminder, /*suspect=*/true), reminder);
  }

  void plan_retries(Queue queue, bool reminder) {
    begin_wakes(reminder, room_for_retries(backoffs_, queue, policy_.batch, now_));
    std::array urgencies{Urgency::kFailures, Urgency::kSuccesses};
    // Where a try has room for few, one failure that the sender refuses must not be in all of them.
    const auto backoff = backoffs_.find(queue);
    if (backoff != backoffs_.end() && room_ < policy_.batch && backoff->second.failures % 2 == 0)
      std::ranges::reverse(urgencies);
    for (const Urgency urgency : urgencies) add_from(queue, urgency);
  }

  // The tasks that are added from now on, up to `room`, go into new wakes.
  void begin_wakes(bool reminder, std::size_t room) {
    reminder_ = reminder;
    room_ = room;
    added_ = 0;
  }

  bool has_room() const { return added_ < room_ && planned_.size() < policy_.max; }

  void add_from(Queue queue, Urgency urgency) {
    if (!has_room()) return;
    table_.each_waiting(queue, urgency, [&](Position position, const std::string& task) {
      add(task, queue, position);
      return has_room();
    });
  }

  void add_reminders() {
    table_.each_awaiting_reminder({}, [&](Time sent, const std::string& task) {
      if (!has_room() || !is_due(sent + policy_.remind)) return false;
      add(task, Queue::kReminders, {});
      return true;
    });
    const Time ahead = implausible_after(policy_.remind, now_) + Duration(1);
    table_.each_awaiting_reminder(ahead, [&](Time /*sent*/, const std::string& task) {
      if (has_room()) add(task, Queue::kReminders, {});
      return has_room();
    });
  }

  // A task can be in one wake and one reminder of a pass.
  void add(const std::string& task, Queue queue, Position position) {
    if (planned_.contains({task, reminder_}) || withhold(task, queue)) return;
    if (task == policy_.executor) {
      plan_.executor_is_due = true;
      return;
    }
    planned_[{task, reminder_}] = {queue, position};
    if (added_++ % policy_.batch == 0) plan_.due.push_back({.reminder = reminder_});
    plan_.due.back().tasks.push_back(task);
  }

  // Whether all that the task is due in this queue waits for more of another machine's log.
  bool withhold(const std::string& id, Queue queue) {
    if (!fleet_.in_fleet() || !fleet_.may_send()) return false;
    const Task task = table_.with_backlog(table_.task(id), in_queue(queue, kEndingsLookedAt));
    bool all = true;
    for (const Ending* ending : task.open_endings()) {
      const Debt& debt = ending->debt;
      if (queue_of(debt) != queue) continue;
      if (queue == Queue::kReminders && !is_reminder_due(debt, policy_.remind, now_)) {
        is_due(debt.since + policy_.remind);
        continue;
      }
      const auto awaited = fleet_.awaited_for(debt.stamp.writer, debt.since);
      all = all && awaited;
      if (awaited && withheld_.size() < policy_.max && withheld_.insert(id).second)
        plan_.withheld.push_back({id, fleet_.machine_of(*awaited)});
    }
    return all;
  }

  void withhold_all() {
    for (const Wake& wake : std::exchange(plan_.due, {})) {
      for (const std::string& task : wake.tasks) {
        if (withheld_.insert(task).second) plan_.withheld.push_back({task});
      }
    }
  }

  void apply_cap() {
    if (policy_.wakes_per_hour == 0) return;
    const Bucket bucket = table_.bucket();
    const std::uint64_t tokens = bucket.tokens(policy_.wakes_per_hour, now_);
    if (plan_.due.size() <= tokens) return;
    for (const Wake& wake : std::span(plan_.due).subspan(tokens)) {
      plan_.capped.insert(plan_.capped.end(), wake.tasks.begin(), wake.tasks.end());
    }
    plan_.due.resize(tokens);
    // Nothing else can go out sooner.
    Bucket after = bucket;
    for (std::uint64_t i = 0; i < tokens; ++i) after.take(policy_.wakes_per_hour, now_);
    plan_.next = after.next_token(policy_.wakes_per_hour, now_);
  }

  // A wake of new endings lists them as they came. One that only retries shows what it retries.
  void complete(Wake& wake) const {
    const auto place_of = [&](const std::string& task) { return planned_.at({task, wake.reminder}); };
    const auto queue_of_task = [&](const std::string& task) { return place_of(task).first; };
    if (std::ranges::none_of(wake.tasks, is_retry, queue_of_task))
      std::ranges::stable_sort(wake.tasks, {}, place_of);
    if (!std::ranges::all_of(wake.tasks, is_retry, queue_of_task)) return;
    const Queue queue = queue_of_task(wake.tasks[0]);
    std::vector<Task> tasks;
    tasks.reserve(wake.tasks.size());
    for (const std::string& task : wake.tasks) tasks.push_back(table_.task(task));
    wake.id = id_to_keep(table_, tasks, [&](const Ending& ending) { return queue_of(ending.debt) == queue; });
    if (backoffs_.contains(queue)) wake.failures = backoffs_.at(queue).failures;
  }

  const TaskTable& table_;
  const FleetState& fleet_;
  const WakePolicy& policy_;
  Time now_;
  Backoffs backoffs_;
  DueWakes plan_;
  std::map<std::pair<std::string, bool>, std::pair<Queue, Position>> planned_;  // By task and `reminder`.
  std::set<std::string> withheld_;
  bool reminder_ = false;
  std::size_t room_ = 0;
  std::size_t added_ = 0;
};

}  // namespace

DueWakes plan_pass(const TaskTable& table, const FleetState& fleet, const WakePolicy& policy, Time now) {
  if (policy.batch == 0 || policy.max == 0) throw Error(Code::kInvalid, "batch and max must be at least 1");
  return Planner(table, fleet, policy, now).plan();
}

std::string id_to_keep(const TaskTable& table, std::span<const Task> tasks,
                       const std::function<bool(const Ending&)>& is_carried) {
  const auto has_failed = [](const Ending* ending) { return is_retry(queue_of(ending->debt)); };
  std::set<std::string> ids;
  for (const Task& task : tasks) {
    std::vector<const Ending*> retried = task.open_endings();
    std::erase_if(retried, [&](const Ending* ending) { return !has_failed(ending) || !is_carried(*ending); });
    if (retried.empty()) return {};
    for (const Ending* ending : retried) ids.insert(ending->debt.wake);
  }
  if (ids.size() != 1) return {};
  const std::string& id = *ids.begin();
  for (const WakePart& part : table.parts_of(id)) {
    const auto in_wake = std::ranges::find(tasks, part.task, &Task::id);
    const Task task = in_wake != tasks.end() ? *in_wake : table.task(part.task);
    const auto is_left_out = [&](const Ending* ending) {
      return has_failed(ending) && ending->debt.wake == id &&
             (in_wake == tasks.end() || !is_carried(*ending));
    };
    if (part.step != Step::kFailed || part.is_replaced ||
        std::ranges::any_of(task.open_endings(), is_left_out) ||
        std::ranges::any_of(task.backlog, is_retry, &EndingGroup::queue)) {
      return {};
    }
  }
  return id;
}

}  // namespace donelog
