#include "projections/tasks/task_service.h"

#include <utility>

#include "engine/subscription/local_cursors.h"
#include "engine/subscription/projector.h"
#include "projections/tasks/commands/alerts.h"
#include "projections/tasks/views/dedupe.h"
#include "projections/tasks/views/past.h"
#include "projections/tasks/views/status_reader.h"

namespace donelog {

struct TaskService::Parts {
  Parts(LocalLog& its_log, StateStore& state, const Clock& its_clock, const StoreFiles* its_files = nullptr)
      : log(its_log),
        clock(its_clock),
        files(its_files),
        identity(log, state),
        tasks(log, state, tasks_projection),
        dedupe(log, state, dedupe_projection) {}

  LocalLog& log;
  const Clock& clock;
  const StoreFiles* files;
  std::mutex mutex;
  WriterIdentity identity;
  TasksProjection tasks_projection;
  DedupeProjection dedupe_projection;
  Projector tasks;
  Projector dedupe;
  Past past{log, [this](std::string_view after, const TaskList::TaskSink& visit) {
              Locked(*this).table().each_known_task(after, visit);
            }};
};

TaskService::Locked::Locked(Parts& parts) : parts_(parts), lock_(parts.mutex) {}

Transaction TaskService::Locked::begin(const std::string& id) {
  parts_.log.await_writable();
  return {parts_.log, parts_.tasks.catch_up(), parts_.identity, id, parts_.clock.now(), parts_.files};
}

Transaction TaskService::Locked::begin_dry_run() {
  return {parts_.log, parts_.tasks.catch_up(), parts_.identity, {}, parts_.clock.now(), nullptr};
}

std::uint64_t TaskService::Locked::change_inbox(
    const std::function<std::vector<Change>(const Task&, const FleetState&)>& decide) {
  constexpr std::size_t kTasksInOneAppend = 1000;
  std::uint64_t changed = 0;
  for (std::optional<std::string> after = ""; after;) {
    Transaction transaction = begin();
    std::size_t seen = 0;
    const auto visit = [&](std::string_view key, const Task& task) {
      std::vector<Change> changes = decide(transaction.task(task.id, Selection{}), transaction.fleet());
      changed += changes.empty() ? 0 : 1;
      transaction.add(task.id, std::move(changes));
      if (++seen == kTasksInOneAppend) after = key;
      return !after;
    };
    transaction.run([&] {
      transaction.table().each_in_inbox({.after = *std::exchange(after, {}), .skip_adopted = true}, visit);
    });
  }
  return changed;
}

TaskTable TaskService::Locked::table() {
  return TaskTable(parts_.tasks.catch_up());
}

FleetState TaskService::Locked::fleet() {
  return {parts_.tasks.catch_up(), writer(), parts_.files != nullptr && parts_.files->is_copy()};
}

const State& TaskService::Locked::dedupe() {
  return parts_.dedupe.catch_up();
}

const std::string& TaskService::Locked::writer() const {
  return parts_.identity.writer();
}

Position TaskService::Locked::head() {
  return parts_.tasks.cursor();
}

TaskService::TaskService(LocalLog& log, StateStore& state, const Clock& clock, const StoreFiles* files)
    : parts_(std::make_unique<Parts>(log, state, clock, files)) {}

TaskService::~TaskService() = default;

LocalLog& TaskService::log() const {
  return parts_->log;
}

Time TaskService::now() const {
  return parts_->clock.now();
}

StatusPage TaskService::query(const StatusQuery& query) {
  FoundTasks found;
  if (query.as_of) {
    found = parts_->past.find(query, *query.as_of);
  } else {
    Locked locked = lock();
    found = find_tasks(locked.table(), query);
    found.page.head = locked.head();
  }
  describe_tasks(log(), found, now(), query.brief);
  Locked locked = lock();
  add_circumstances(found, locked.fleet());
  found.page.has_schedules = locked.table().has_schedules();
  return std::move(found.page);
}

Summary TaskService::summary(const SummaryQuery& query) {
  Locked locked = lock();
  const FleetState fleet = locked.fleet();
  const TaskTable table = locked.table();
  Summary summary = table.summary(query.team);
  summary.role = role_of(table, fleet);
  summary.head = locked.head();
  return summary;
}

std::vector<HistoryLine> TaskService::history(const std::string& task) {
  const bool has_schedules = lock().table().has_schedules();
  return history_of(log(), task, has_schedules, kLastPosition,
                    [&](const std::string& sha256) { return find_content(lock().dedupe(), task, sha256); });
}

std::vector<WatchedAttempt> TaskService::watched_attempts() {
  Locked locked = lock();
  const std::string& source = parts_->identity.source();
  const FleetState fleet = locked.fleet();
  const bool is_behind = fleet.in_fleet() && !fleet.own_state().has_caught_up;
  std::vector<WatchedAttempt> attempts;
  std::vector<std::pair<std::string, DeadlineMoved>> moves;
  locked.table().each_watched(source, [&](std::string_view /*key*/, const Task& task) {
    for (const Run& run : task.runs) {
      if (is_behind ? writer_of(run.ref) != locked.writer() : run.ref.source != source) continue;
      auto watched = watched_attempt_of(task, run);
      if (!watched) continue;
      if (const auto moved = watched->deadline ? decide_new_deadline(run, now()) : std::nullopt) {
        watched->deadline = moved->deadline;
        moves.emplace_back(task.id, *moved);
      }
      attempts.push_back(std::move(*watched));
    }
    return true;
  });
  if (moves.empty()) return attempts;
  Transaction transaction = locked.begin();
  transaction.run([&] {
    for (auto& [task, moved] : moves) transaction.add(task, std::move(moved));
  });
  return attempts;
}

void TaskService::alert_if_overdue(const std::string& task, Attempt attempt) {
  Locked locked = lock();
  Transaction transaction = locked.begin();
  transaction.run([&] {
    if (auto alert = decide_overdue(transaction.task(task), attempt, locked.writer(), transaction.now()))
      transaction.add(task, std::move(*alert));
  });
}

void TaskService::alert_of_silence(const std::string& task, Attempt attempt) {
  Locked locked = lock();
  Transaction transaction = locked.begin();
  transaction.run([&] {
    if (auto alert = decide_idle(transaction.task(task), attempt, locked.writer()))
      transaction.add(task, std::move(*alert));
  });
}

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

void TaskService::become_new_writer() {
  const std::lock_guard lock(parts_->mutex);
  parts_->identity.begin_epoch();
}

std::vector<BuiltIn> TaskService::subscribers() {
  const auto built_in = [this](Projector& projector, const Projection& projection) {
    return BuiltIn{
        projection.name(), [this, &projector, filter = projection.filter()] {
          const Locked locked = lock();
          projector.catch_up();
          const Position position = projector.cursor();
          CursorStatus status{.position = position, .lag = log().count(filter, position), .filter = filter};
          // The store's notes only amend the events that it takes.
          std::erase_if(status.filter.types, [](const auto& type) { return type.starts_with("donelog."); });
          return status;
        }};
  };
  return {built_in(parts_->tasks, parts_->tasks_projection),
          built_in(parts_->dedupe, parts_->dedupe_projection)};
}

}  // namespace donelog
