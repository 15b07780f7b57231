#include "projections/tasks/task_service.h"

#include <algorithm>
#include <mutex>

#include "engine/subscription/local_cursors.h"
#include "engine/subscription/projector.h"
#include "projections/fleet/election/decisions.h"
#include "projections/markers/rules.h"
#include "projections/tasks/commands/acknowledge.h"
#include "projections/tasks/commands/start.h"
#include "projections/tasks/model/attempts.h"
#include "projections/tasks/views/dedupe.h"
#include "projections/tasks/views/history.h"
#include "projections/tasks/views/past.h"
#include "projections/tasks/views/status.h"
#include "projections/wakes/due/begin_wake.h"
#include "projections/wakes/due/pickup_cursor.h"
#include "projections/wakes/due/planner.h"

namespace donelog {
namespace {

constexpr std::size_t kDoubtsAtOnce = 1000;

}  // namespace

struct TaskService::Parts {
  Parts(LocalLog& its_log, StateStore& state, const Clock& its_clock)
      : log(its_log),
        clock(its_clock),
        identity(log, state),
        tasks(log, state, tasks_projection),
        dedupe(log, state, dedupe_projection) {}

  // The caller of these holds the mutex.

  FleetState fleet() { return {tasks.catch_up(), identity.writer()}; }

  Transaction begin(const std::string& id) {
    // A write that failed can come back when the store reopens. An empty append makes that happen now, before
    // the decision and not between it and its facts.
    log.append({}, {});
    return {log, tasks.catch_up(), identity, id, clock.now()};
  }

  void record(std::optional<FleetFact> fact) {
    if (fact) begin({}).run_in_fleet([&] { return std::move(fact); });
  }

  // Adds what `decide` has to say of each task in the inbox. Returns how many tasks that changed.
  std::uint64_t change_inbox(
      const std::function<std::vector<Change>(const Task&, const FleetState&)>& decide) {
    std::uint64_t changed = 0;
    for (std::optional<std::string> after = ""; after;) {
      Transaction request = begin({});
      std::size_t seen = 0;
      const auto visit = [&](std::string_view key, const Task& task) {
        std::vector<Change> changes = decide(request.task(task.id, Selection{}), request.fleet());
        changed += changes.empty() ? 0 : 1;
        request.add(task.id, std::move(changes));
        if (++seen == kDoubtsAtOnce) after = key;
        return !after;
      };
      request.run(
          [&] { request.table().each_in_inbox(*std::exchange(after, {}), /*skip_adopted=*/true, visit); });
    }
    return changed;
  }

  // These take the mutex.

  template <class Command>
  FleetView carry_out_in_fleet(const std::string& id, const Command& command) {
    const std::lock_guard lock(mutex);
    Transaction request = begin(id);
    request.run_in_fleet([&] { return decide(request, command); });
    return fleet().view();
  }

  template <class Command>
  auto carry_out(const Command& command) {
    const std::lock_guard lock(mutex);
    Transaction request = begin(command.id);
    return donelog::carry_out(request, command);
  }

  LocalLog& log;
  const Clock& clock;
  std::mutex mutex;
  WriterIdentity identity;
  TasksProjection tasks_projection;
  DedupeProjection dedupe_projection;
  Projector tasks;
  Projector dedupe;
  Past past{log, [this](std::string_view after, const TaskList::TaskSink& visit) {
              const std::lock_guard lock(mutex);
              TaskTable(tasks.catch_up()).each_task(after, visit);
            }};
};

TaskService::TaskService(LocalLog& log, StateStore& state, const Clock& clock)
    : parts_(std::make_unique<Parts>(log, state, clock)) {}

TaskService::~TaskService() = default;

void TaskService::maintain(const Progress& progress) {
  for (Projector* projector : {&parts_->tasks, &parts_->dedupe}) {
    const std::lock_guard lock(parts_->mutex);
    projector->catch_up(progress);
    projector->save();
  }
}

void TaskService::verify(StateStore& scratch, const Progress& progress) {
  Parts replay(parts_->log, scratch, parts_->clock);
  for (const auto projector : {&Parts::tasks, &Parts::dedupe}) {
    (replay.*projector).catch_up(progress);
    const std::lock_guard lock(parts_->mutex);
    ((*parts_).*projector).check_against(replay.*projector);
  }
}

void TaskService::rebuild(const Progress& progress) {
  for (Projector* projector : {&parts_->tasks, &parts_->dedupe}) {
    const std::lock_guard lock(parts_->mutex);
    projector->reset();
    projector->catch_up(progress);
    projector->save();
  }
}

std::uint64_t TaskService::doubt_wakes() {
  for (const Wake& wake : due({}).in_flight) report({.wake = wake.id, .detail = std::string(kRestored)});
  const std::lock_guard lock(parts_->mutex);
  return parts_->change_inbox([&](const Task& task, const FleetState& fleet) {
    return decide_doubt(task, [&](const Debt& debt) {
      return !fleet.in_fleet() || debt.stamp.writer == parts_->identity.writer();
    });
  });
}

void TaskService::become_new_writer() {
  const std::lock_guard lock(parts_->mutex);
  parts_->identity.begin_epoch();
}

void TaskService::yield_if_replaced() {
  const std::lock_guard lock(parts_->mutex);
  parts_->record(decide_yield(parts_->fleet()));
}

std::vector<BuiltIn> TaskService::subscribers() {
  Parts& parts = *parts_;
  const auto projected = [&parts](Projector& projector, const Projection& projection) {
    return BuiltIn{projection.name(), [&parts, &projector, filter = projection.filter()] {
                     const std::lock_guard lock(parts.mutex);
                     projector.catch_up();
                     const Position position = projector.cursor();
                     return CursorStatus{
                         .position = position, .lag = parts.log.count(filter, position), .filter = filter};
                   }};
  };
  BuiltIn pickup{std::string(kPickupCursor)};
  pickup.status = [&parts] {
    const std::lock_guard lock(parts.mutex);
    const TaskTable table(parts.tasks.catch_up());
    return pickup_status(table, parts.tasks.cursor());
  };
  pickup.parked = [&parts](Position after, std::uint64_t limit) {
    const std::lock_guard lock(parts.mutex);
    return parked_endings(parts.log, TaskTable(parts.tasks.catch_up()), after, limit);
  };
  pickup.retry = [&parts](const std::vector<Position>& positions) {
    const std::lock_guard lock(parts.mutex);
    Transaction request = parts.begin({});
    return retry_parked_endings(request, positions);
  };
  return {projected(parts.tasks, parts.tasks_projection), projected(parts.dedupe, parts.dedupe_projection),
          pickup};
}

std::vector<WatchedAttempt> TaskService::watched_attempts() {
  const std::lock_guard lock(parts_->mutex);
  const WriterIdentity& identity = parts_->identity;
  const State& state = parts_->tasks.catch_up();
  const FleetState fleet(state, identity.writer());
  const bool is_behind = fleet.in_fleet() && !fleet.own_state().has_caught_up;
  std::vector<WatchedAttempt> watched_attempts;
  std::vector<std::pair<std::string, DeadlineMoved>> moves;
  TaskTable(state).each_watched(identity.source(), [&](std::string_view /*key*/, const Task& task) {
    for (const Run& run : task.runs) {
      if (is_behind ? writer_of(run.ref) != identity.writer() : run.ref.source != identity.source()) continue;
      auto watched = watched_attempt_of(task, run);
      if (!watched) continue;
      if (const auto moved =
              watched->deadline ? decide_new_deadline(run, parts_->clock.now()) : std::nullopt) {
        watched->deadline = moved->deadline;
        moves.emplace_back(task.id, *moved);
      }
      watched_attempts.push_back(std::move(*watched));
    }
    return true;
  });
  if (moves.empty()) return watched_attempts;
  Transaction request = parts_->begin({});
  request.run([&] {
    for (auto& [task, moved] : moves) request.add(task, std::move(moved));
  });
  return watched_attempts;
}

void TaskService::alert_if_overdue(const std::string& task, Attempt attempt) {
  const std::lock_guard lock(parts_->mutex);
  Transaction request = parts_->begin({});
  request.run([&] {
    if (auto alert = decide_overdue(request.task(task), attempt, request.writer(), request.now()))
      request.add(task, std::move(*alert));
  });
}

Running TaskService::start(const Start& start) {
  return parts_->carry_out(start);
}

Running TaskService::attach(const Attach& attach) {
  return parts_->carry_out(attach);
}

Finished TaskService::exited(const Exited& exited) {
  return parts_->carry_out(exited);
}

std::vector<Ingested> TaskService::ingest(const Ingest& ingest) {
  const std::lock_guard lock(parts_->mutex);
  Transaction request = ingest.dry_run ? Transaction(parts_->log, parts_->tasks.catch_up(), parts_->identity,
                                                     {}, parts_->clock.now())
                                       : parts_->begin({});
  const State& dedupe = parts_->dedupe.catch_up();
  std::vector<Ingested> answers;
  const auto decide = [&] {
    answers = read_files(
        ingest.files, request.now(),
        {[&](const std::string& task, const auto& needed) { return request.task(task, Selection{needed}); },
         [&](const std::string& task, std::vector<Change> changes) { request.add(task, std::move(changes)); },
         [&](const std::string& key) { return has_read(dedupe, key); }, request.writer()});
  };
  ingest.dry_run ? decide() : void(request.run(decide));
  return answers;
}

Summary TaskService::summary() {
  const std::lock_guard lock(parts_->mutex);
  const State& state = parts_->tasks.catch_up();
  Summary summary = TaskTable(state).summary();
  summary.role = role_of(TaskTable(state), {state, parts_->identity.writer()});
  summary.head = parts_->tasks.cursor();
  return summary;
}

std::vector<HistoryLine> TaskService::history(const std::string& task) {
  return history_of(parts_->log, task, kLastPosition, [&](const std::string& sha256) {
    const std::lock_guard lock(parts_->mutex);
    return find_content(parts_->dedupe.catch_up(), task, sha256);
  });
}

Finished TaskService::finish(const Finish& finish) {
  return parts_->carry_out(finish);
}

std::vector<Acknowledged> TaskService::acknowledge(const Acknowledge& acknowledge) {
  return parts_->carry_out(acknowledge);
}

std::vector<Requeued> TaskService::requeue(const Requeue& requeue) {
  return parts_->carry_out(requeue);
}

Wake TaskService::claim(const BeginWake& claim) {
  return with_texts(parts_->log, parts_->carry_out(claim));
}

void TaskService::report(const WakeReport& report) {
  parts_->carry_out(report);
}

StatusPage TaskService::query(const StatusQuery& query) {
  FoundTasks found;
  if (query.as_of) {
    found = parts_->past.find(query, *query.as_of);
  } else {
    const std::lock_guard lock(parts_->mutex);
    found = find_tasks(TaskTable(parts_->tasks.catch_up()), query);
    found.page.head = parts_->tasks.cursor();
  }
  describe_tasks(parts_->log, found, parts_->clock.now());
  const std::lock_guard lock(parts_->mutex);
  add_circumstances(found, parts_->fleet());
  return std::move(found.page);
}

DueWakes TaskService::due(const WakePolicy& policy) {
  const std::lock_guard lock(parts_->mutex);
  const State& state = parts_->tasks.catch_up();
  DueWakes plan =
      plan_pass(TaskTable(state), {state, parts_->identity.writer()}, policy, parts_->clock.now());
  plan.head = parts_->tasks.cursor();
  return plan;
}

FleetView TaskService::join(const Join& join) {
  return parts_->carry_out_in_fleet({}, join);
}

FleetView TaskService::choose_sender(const ChooseSender& choice) {
  return parts_->carry_out_in_fleet(choice.id, choice);
}

FleetView TaskService::leave() {
  Parts& parts = *parts_;
  const std::lock_guard lock(parts.mutex);
  const std::string& writer = parts.identity.writer();
  if (const std::optional<FleetFact> left = decide_leave(parts.begin({}))) {
    // First, so that a crash in between leaves a member, and not a store that sends and has yet to doubt.
    parts.change_inbox([&](const Task& task, const FleetState& fleet) {
      return decide_take_over(task, writer, "the store left its fleet", [&](const Debt& debt) {
        return !fleet.may_send() || fleet.awaited_for(debt.stamp.writer, debt.since) ||
               debt.pickup == Pickup::kBuilt;
      });
    });
    parts.record(left);
  }
  return parts.fleet().view();
}

FleetView TaskService::fleet() {
  const std::lock_guard lock(parts_->mutex);
  return parts_->fleet().view();
}

void TaskService::caught_up(const CaughtUp& event) {
  Parts& parts = *parts_;
  const std::lock_guard lock(parts.mutex);
  const std::string& writer = parts.identity.writer();
  const auto position = parts.log.find(event.source, event.id);
  // What an earlier epoch lost comes back late in the log, but is early in the stream.
  if (!position || writer_of({event.source, event.id}) != writer) return;

  if (const WriterState own = parts.fleet().own_state(); own.restores > 0 && !own.has_caught_up)
    parts.record(FleetFact{.step = FleetStep::kCaughtUp});
  const std::optional<FleetFact> outcome = decide_claim(parts.fleet(), *position);
  // First, so that a crash in between leaves the claim waiting, and not a sender that has yet to doubt.
  if (outcome && outcome->step == FleetStep::kBegan && parts.fleet().has_other_that_may_send()) {
    parts.change_inbox([&](const Task& task, const FleetState& /*fleet*/) {
      return decide_take_over(task, writer, "the sending was taken over", [](const Debt&) { return true; });
    });
  }
  parts.record(outcome);
  parts.record(decide_yield(parts.fleet()));
}

}  // namespace donelog
