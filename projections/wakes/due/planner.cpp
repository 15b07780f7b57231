#include "projections/wakes/due/planner.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "engine/base/error.h"
#include "engine/base/unicode.h"
#include "projections/wakes/due/share.h"

namespace donelog {
namespace {

// How many endings of a task's backlog are read to learn whether its wake must wait for another machine's
// log.
constexpr std::size_t kEndingsLookedAt = 200;

// The members of a fan-out that share one wake, whatever the batch.
constexpr std::size_t kMostMembers = 1000;

Wake wake_in(Round round, const std::string& collector, const std::string& id = {}) {
  return {.id = id,
          .reminder = round == Round::kReminder,
          .collector = collector,
          .escalation = round == Round::kEscalation};
}

class Planner {
 public:
  Planner(const TaskTable& table, const FleetState& fleet, const WakePolicy& policy, Time now)
      : table_(table),
        fleet_(fleet),
        policy_(policy),
        share_(policy),
        now_(now),
        backoffs_(table.wakes().backoffs(policy.collector)) {}

  DueWakes plan() && {
    list_in_flight();
    plan_.backed_off = !backoffs_.empty();
    for (const auto& [queue, backoff] : backoffs_) {
      if (!backoff.is_over(now_)) note_time(backoff.retry_at);
    }
    plan_round(Round::kFirst);
    limit_in_flight();
    plan_round(Round::kEscalation);
    plan_round(Round::kReminder);
    fleet_.may_send() ? apply_cap() : withhold_all();
    for (Wake& wake : plan_.due) complete(wake);
    plan_.role = fleet_.role();
    return std::move(plan_);
  }

 private:
  void list_in_flight() {
    for (const std::string& id :
         table_.wakes().in_flight(fleet_.knows_fleet() ? fleet_.own_state().writer : "")) {
      std::optional<Wake> wake;
      for (const WakePart& part : table_.wakes().parts_of(id)) {
        if (part.step != Step::kBuilt) continue;
        if (!wake) wake = wake_in(part.round, part.collector, id);
        wake->tasks.push_back(part.task);
      }
      if (wake) plan_.in_flight.push_back(std::move(*wake));
    }
  }

  void note_time(Time time) { plan_.next = std::min(plan_.next.value_or(time), time); }

  bool is_over(Time since, Duration wait) {
    if (has_waited(since, wait, now_)) return true;
    note_time(since + wait);
    return false;
  }

  // Retries that are released share wakes with new endings. A retry after a backoff goes alone, since a new
  // ending must not fail for being beside one that the sender refuses.
  void plan_round(Round round) {
    const Queue retries = retry_queue(round, /*suspect=*/false);
    const bool is_released = room_for_retries(backoffs_, retries, policy_.batch, now_) == kAllTasks;
    const QueueReader failed = share_.read(table_, retries);
    begin_wakes(round, kAllTasks);
    if (round == Round::kReminder)
      add_waited(share_.read(table_, Queue::kReminders), Queue::kReminders, policy_.remind);
    if (round == Round::kEscalation) add_escalations();
    const std::optional<QueueReader> fresh =
        round == Round::kFirst ? std::optional(share_.read(table_, Queue::kFirstTries)) : std::nullopt;
    for (const Urgency urgency : kUrgencies) {
      if (fresh && urgency == Urgency::kSuccesses) add_fan_outs();
      if (fresh) add_from(*fresh, Queue::kFirstTries, urgency);
      if (is_released) add_from(failed, retries, urgency);
    }
    if (fresh) gather();
    if (!is_released) plan_retries(failed, retries, round);
    const Queue suspects = retry_queue(round, /*suspect=*/true);
    plan_retries(share_.read(table_, suspects), suspects, round);
  }

  void plan_retries(const QueueReader& failed, Queue queue, Round round) {
    begin_wakes(round, room_for_retries(backoffs_, queue, policy_.batch, now_));
    std::array urgencies = kUrgencies;
    // Where a try has room for few, one failure that the sender refuses must not be in all of them.
    const auto backoff = backoffs_.find(queue);
    if (backoff != backoffs_.end() && room_ < policy_.batch && backoff->second.failures % 2 == 0)
      std::ranges::reverse(urgencies);
    for (const Urgency urgency : urgencies) add_from(failed, queue, urgency);
  }

  // The tasks that are added from now on, up to `room`, go into new wakes.
  void begin_wakes(Round round, std::size_t room) {
    round_ = round;
    room_ = room;
    added_ = 0;
  }

  bool has_room() const { return added_ < room_ && planned_.size() < policy_.max; }

  void add_from(const QueueReader& waiting, Queue queue, Urgency urgency) {
    if (!has_room()) return;
    waiting.each_waiting(urgency, [&](Position position, const std::string& task) {
      add(task, queue, position);
      return has_room();
    });
  }

  void add_waited(const QueueReader& waiting, Queue queue, Duration wait) {
    for (const Time from : {Time{}, implausible_after(wait, now_) + Duration(1)}) {
      waiting.each_since(from, [&](Time since, const std::string& task) {
        if (!has_room() || !is_over(since, wait)) return false;
        add(task, queue, {});
        return true;
      });
    }
  }

  void add_escalations() {
    if (policy_.collectors.empty()) return;
    const QueueReader open = share_.read(table_, Queue::kAges);
    for (const Lane& lane : open.lanes())
      add_waited(open.only({lane}), Queue::kAges, *share_.wait_in(Queue::kAges, lane));
  }

  void add_fan_outs() {
    const QueueReader waiting = share_.read(table_, Queue::kFanOuts);
    std::map<std::string, std::vector<Lane>> groups;
    for (const Lane& lane : waiting.lanes()) groups[lane.fan_out].push_back(lane);
    for (const auto& [group, lanes] : groups) {
      if (!has_room()) return;
      bool is_due = !table_.has_unended_member(group);
      std::vector<TaskId> tasks;
      waiting.only(lanes).each_since({}, [&](Time since, const std::string& task) {
        if (tasks.empty() && !is_due) is_due = is_over(since, patience_of(policy_.remind));
        tasks.emplace_back(task);
        return tasks.size() < kMostMembers;
      });
      is_due ? add_fan_out(group, tasks)
             : hold(HoldCause::kGroup, "it waits for the other members of " + in_quotes(group),
                    std::move(tasks));
    }
  }

  // Its successes join the last wake, if that has room for any.
  void add_fan_out(const std::string& group, const std::vector<TaskId>& tasks) {
    fan_out_ = group;
    std::size_t joined = 0;
    for (const std::string& task : tasks)
      joined += add(task, Queue::kFanOuts, {}, /*stays_in_wake=*/joined > 0) ? 1 : 0;
    // A member may be in an earlier wake for another of its endings.
    const std::set<std::string> members(tasks.begin(), tasks.end());
    for (Wake& wake : plan_.due) {
      if (std::ranges::any_of(wake.tasks, [&](const std::string& task) { return members.contains(task); }))
        wake.groups.push_back(group);
    }
  }

  // A task can be in one wake of each round of a pass. Returns whether it was added.
  bool add(const std::string& task, Queue queue, Position position, bool stays_in_wake = false) {
    if (planned_.contains({task, round_}) || withhold(task, queue)) return false;
    if (task == policy_.executor) {
      plan_.executor_is_due = true;
      return false;
    }
    planned_[{task, round_}] = {queue, position};
    if (added_++ == 0 || (plan_.due.back().tasks.size() >= policy_.batch && !stays_in_wake))
      plan_.due.push_back(wake_in(round_, policy_.collector));
    plan_.due.back().tasks.push_back(task);
    return true;
  }

  void hold(HoldCause cause, std::string detail, std::vector<TaskId> tasks) {
    tasks.resize(std::min<std::size_t>(tasks.size(), policy_.max - held_));
    held_ += tasks.size();
    if (!tasks.empty() && fleet_.may_send())
      plan_.held.push_back({cause, std::move(detail), std::move(tasks)});
  }

  // Holds the last wake back if it has room for more, and all of its endings are new.
  void gather() {
    if (policy_.gather == Duration{} || plan_.due.empty()) return;
    Wake& last = plan_.due.back();
    if (last.tasks.size() >= policy_.batch || !last.groups.empty() || !has_room()) return;
    for (const std::string& id : last.tasks) {
      if (planned_.at({id, Round::kFirst}).first != Queue::kFirstTries) return;
      const Task task = table_.with_backlog(table_.task(id), share_.select(Queue::kFirstTries, 1));
      for (const Ending* ending : task.open_endings()) {
        if (!share_.wait_in(Queue::kFirstTries, group_of(*ending))) continue;
        if (ending->debt.is_requeued || is_over(ending->debt.since, policy_.gather)) return;
      }
    }
    hold(HoldCause::kGathering,
         fmt::format("it waits up to {} for more endings", format_duration(policy_.gather)),
         std::move(last.tasks));
    plan_.due.pop_back();
  }

  // Keeps as many new wakes as may go out beside those that are neither acknowledged nor due their reminder.
  void limit_in_flight() {
    if (policy_.in_flight == 0 || plan_.due.empty()) return;
    const Duration patience = patience_of(policy_.remind);
    std::set<std::string> unanswered;
    const auto is_ours = [&](const Lane& lane) {
      return collector_of(policy_.collectors, lane.team) == policy_.collector;
    };
    table_.queue(Queue::kReminders, is_ours)
        .each_since(now_ - patience, [&](Time /*since*/, const std::string& id) {
          for (const Ending& ending : table_.task(id).endings) {
            const Debt& debt = ending.debt;
            if (ending.is_open() && queue_of(debt) == Queue::kReminders &&
                debt.collector == policy_.collector && !is_over(debt.since, patience))
              unanswered.insert(debt.wake);
          }
          return unanswered.size() < policy_.in_flight;
        });
    const std::size_t room = policy_.in_flight - std::min<std::size_t>(policy_.in_flight, unanswered.size());
    if (plan_.due.size() <= room) return;
    std::vector<TaskId> tasks = take_wakes_past(room);
    if (room == 0)
      hold(HoldCause::kInFlight, fmt::format("wake {} is not acknowledged yet", *unanswered.begin()),
           std::move(tasks));
  }

  std::vector<TaskId> take_wakes_past(std::size_t kept) {
    std::vector<TaskId> tasks;
    for (const Wake& wake : std::span(plan_.due).subspan(kept)) {
      for (const std::string& task : wake.tasks) {
        tasks.emplace_back(task);
        planned_.erase({task, wake.round()});
      }
    }
    plan_.due.resize(kept);
    return tasks;
  }

  // Whether all that the task is due in this queue waits for more of another machine's log.
  bool withhold(const std::string& id, Queue queue) {
    if (!fleet_.in_fleet() || !fleet_.may_send()) return false;
    const Task task = table_.with_backlog(table_.task(id), share_.select(queue, kEndingsLookedAt));
    bool all = true;
    for (const Ending* ending : task.open_endings()) {
      const Debt& debt = ending->debt;
      const auto wait = share_.wait_in(queue, group_of(*ending));
      const bool is_timed = queue == Queue::kReminders || queue == Queue::kAges;
      if (!wait || (is_timed && !is_over(queue == Queue::kAges ? ending->opened() : debt.since, *wait)))
        continue;
      if (queue == Queue::kFanOuts && ending->fan_out != fan_out_) continue;
      const auto awaited = fleet_.awaited_for(debt.stamp.writer, debt.since);
      all = all && awaited;
      if (awaited && withheld_.size() < policy_.max && withheld_.insert(id).second)
        plan_.withheld.push_back({id, fleet_.machine_of(*awaited)});
    }
    return all;
  }

  void withhold_all() {
    for (const TaskId& task : take_wakes_past(0)) {
      if (withheld_.insert(task).second) plan_.withheld.push_back({task});
    }
  }

  void apply_cap() {
    if (policy_.wakes_per_hour == 0) return;
    const Bucket bucket = table_.wakes().bucket(policy_.collector);
    const std::uint64_t tokens = bucket.tokens(policy_.wakes_per_hour, now_);
    if (plan_.due.size() <= tokens) return;
    plan_.capped = take_wakes_past(tokens);
    // Nothing else can go out sooner.
    Bucket after = bucket;
    for (std::uint64_t i = 0; i < tokens; ++i) after.take(policy_.wakes_per_hour, now_);
    plan_.next = after.next_token(policy_.wakes_per_hour, now_);
  }

  // A wake of new endings lists them as they came. One that only retries shows what it retries.
  void complete(Wake& wake) const {
    const auto place_of = [&](const std::string& task) { return planned_.at({task, wake.round()}); };
    const auto queue_of_task = [&](const std::string& task) { return place_of(task).first; };
    if (std::ranges::none_of(wake.tasks, is_retry, queue_of_task))
      std::ranges::stable_sort(wake.tasks, {}, place_of);
    if (!std::ranges::all_of(wake.tasks, is_retry, queue_of_task)) return;
    const Queue queue = queue_of_task(wake.tasks[0]);
    std::vector<Task> tasks;
    tasks.reserve(wake.tasks.size());
    for (const std::string& task : wake.tasks) tasks.push_back(table_.task(task));
    wake.id = id_to_keep(table_, wake, tasks, [&](const Ending& ending) {
      return share_.wait_in(queue, group_of(ending)).has_value();
    });
    if (backoffs_.contains(queue)) wake.failures = backoffs_.at(queue).failures;
  }

  const TaskTable& table_;
  const FleetState& fleet_;
  const WakePolicy& policy_;
  Share share_;
  Time now_;
  Backoffs backoffs_;
  DueWakes plan_;
  std::map<std::pair<std::string, Round>, std::pair<Queue, Position>> planned_;
  std::set<std::string> withheld_;
  std::size_t held_ = 0;
  Round round_{};
  std::string fan_out_;  // That is being added.
  std::size_t room_ = 0;
  std::size_t added_ = 0;
};

}  // namespace

DueWakes plan_pass(const TaskTable& table, const FleetState& fleet, const WakePolicy& policy, Time now) {
  if (policy.batch == 0 || policy.max == 0) throw Error(Code::kInvalid, "batch and max must be at least 1");
  return Planner(table, fleet, policy, now).plan();
}

std::string id_to_keep(const TaskTable& table, const Wake& wake, std::span<const Task> tasks,
                       const std::function<bool(const Ending&)>& is_carried) {
  // Empty unless the ending's last try in this round failed.
  const auto failed_wake = [&](const Ending* ending) {
    const Debt* debt = ending->debt_in(wake.round(), wake.collector);
    return debt != nullptr && is_retry(queue_of(*debt)) ? debt->wake : "";
  };
  std::set<std::string> ids;
  for (const Task& task : tasks) {
    std::vector<const Ending*> retried = task.open_endings();
    std::erase_if(retried,
                  [&](const Ending* ending) { return failed_wake(ending).empty() || !is_carried(*ending); });
    if (retried.empty()) return {};
    for (const Ending* ending : retried) ids.insert(failed_wake(ending));
  }
  if (ids.size() != 1) return {};
  const std::string& id = *ids.begin();
  const auto may_have_failed = [&](const EndingGroup& group) {
    return wake.escalation ? std::ranges::any_of(group.escalations, is_retry, &Escalated::queue)
                           : is_retry(group.queue);
  };
  for (const WakePart& part : table.wakes().parts_of(id)) {
    const auto in_wake = std::ranges::find(tasks, part.task, &Task::id);
    const Task task = in_wake != tasks.end() ? *in_wake : table.task(part.task);
    const auto is_left_out = [&](const Ending* ending) {
      return failed_wake(ending) == id && (in_wake == tasks.end() || !is_carried(*ending));
    };
    if (part.step != Step::kFailed || part.is_replaced || part.collector != wake.collector ||
        std::ranges::any_of(task.open_endings(), is_left_out) ||
        std::ranges::any_of(task.backlog, may_have_failed)) {
      return {};
    }
  }
  return id;
}

}  // namespace donelog
