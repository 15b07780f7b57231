#include "projections/tasks/task_service.h"

#include <array>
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
  // They are taken in this order. The first is held from a decision until its sync.
  std::mutex turn;
  std::mutex saving;  // Held while a projection is saved with its own mutex released, or reset.
  std::mutex tasks_mutex;
  std::mutex dedupe_mutex;
  WriterIdentity identity;
  TasksProjection tasks_projection;
  DedupeProjection dedupe_projection;
  Projector tasks;
  Projector dedupe;
  Past past{log, [this](std::string_view after, const TaskList::TaskSink& visit) {
              Reading(*this, {}).table().each_known_task(after, visit);
            }};

  // Each projector, and the mutex that guards it.
  static constexpr std::array kProjectors{std::pair{&Parts::tasks, &Parts::tasks_mutex},
                                          std::pair{&Parts::dedupe, &Parts::dedupe_mutex}};
};

TaskService::Reading::Reading(Parts& parts, std::unique_lock<std::mutex> turn)
    : parts_(parts), turn_(std::move(turn)), tasks_lock_(parts.tasks_mutex) {}

TaskService::Locked::Locked(Parts& parts) : Reading(parts, std::unique_lock(parts.turn)) {}

Transaction TaskService::Locked::begin(const std::string& id) {
  LocalLog& log = parts_.log;
  log.await_writable();
  const auto append = [&log](std::span<const Event> events) { return log.append(events, {}); };
  return {log, append, parts_.tasks.catch_up(), parts_.identity, id, parts_.clock.now(), parts_.files};
}

Transaction TaskService::Locked::begin_dry_run() {
  return {parts_.log, {}, parts_.tasks.catch_up(), parts_.identity, {}, parts_.clock.now(), nullptr};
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

TaskTable TaskService::Reading::table() {
  return TaskTable(parts_.tasks.catch_up());
}

FleetState TaskService::Reading::fleet() {
  return {parts_.tasks.catch_up(), writer(), parts_.files != nullptr && parts_.files->is_copy()};
}

const State& TaskService::Reading::dedupe() {
  if (!dedupe_lock_) dedupe_lock_ = std::unique_lock(parts_.dedupe_mutex);
  return parts_.dedupe.catch_up();
}

const std::string& TaskService::Reading::writer() const {
  return parts_.identity.writer();
}

Position TaskService::Reading::head() {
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

void TaskService::execute_each(std::span<const TaskJob> jobs) {
  Parts& parts = *parts_;
  for (const JobRound& round : rounds_of(jobs)) {
    const std::lock_guard turn(parts.turn);
    std::unique_lock lock(parts.tasks_mutex, std::defer_lock);
    const State* state = nullptr;
    try {
      parts.log.await_writable();
      lock.lock();
      state = &parts.tasks.catch_up();
    } catch (const std::exception&) {
      for (const TaskJob* job : round) job->fail();
      continue;
    }
    run_round(
        round,
        [&](const std::string& id, Transaction::Append append) {
          return Transaction(parts.log, std::move(append), *state, parts.identity, id, now(), parts.files);
        },
        [&](std::span<Batch> batches) {
          // The state comes from the log, which shows a record only once it is synced.
          lock.unlock();
          parts.log.append_each(batches);
          lock.lock();
        });
  }
}

StatusPage TaskService::query(const StatusQuery& query) {
  FoundTasks found = query.as_of ? parts_->past.find(query, *query.as_of) : FoundTasks{};
  bool knows_fleet = false;
  {
    Reading reading = read();
    const TaskTable table = reading.table();
    if (!query.as_of) {
      found = find_tasks(table, query);
      found.page.head = reading.head();
    }
    found.page.has_schedules = table.has_schedules();
    knows_fleet = reading.fleet().knows_fleet();
  }
  describe_tasks(log(), found, now(), query.brief);
  // Outside a fleet there is no need to wait for the state again.
  add_circumstances(found, knows_fleet ? read().fleet() : FleetState(*ScratchState(), {}));
  return std::move(found.page);
}

Summary TaskService::summary(const SummaryQuery& query) {
  Reading reading = read();
  const FleetState fleet = reading.fleet();
  const TaskTable table = reading.table();
  Summary summary = table.summary(query.team);
  summary.role = role_of(table, fleet);
  summary.head = reading.head();
  return summary;
}

std::vector<HistoryLine> TaskService::history(const std::string& task) {
  const bool has_schedules = read().table().has_schedules();
  return history_of(log(), task, has_schedules, kLastPosition,
                    [&](const std::string& sha256) { return find_content(read().dedupe(), task, sha256); });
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
  const std::lock_guard saving(parts_->saving);
  for (const auto& [projector, mutex] : Parts::kProjectors) {
    std::unique_lock lock(*parts_.*mutex);
    (*parts_.*projector).catch_up(progress);
    (*parts_.*projector).save(&lock);
  }
}

void TaskService::verify(StateStore& scratch, const Progress& progress) {
  Parts replay(parts_->log, scratch, parts_->clock);
  for (const auto& [projector, mutex] : Parts::kProjectors) {
    (replay.*projector).catch_up(progress);
    const std::lock_guard turn(parts_->turn);
    const std::lock_guard lock(*parts_.*mutex);
    (*parts_.*projector).check_against(replay.*projector);
  }
}

void TaskService::rebuild(const Progress& progress) {
  const std::lock_guard saving(parts_->saving);
  for (const auto& [projector, mutex] : Parts::kProjectors) {
    const std::lock_guard lock(*parts_.*mutex);
    (*parts_.*projector).reset();
    (*parts_.*projector).catch_up(progress);
    (*parts_.*projector).save();
  }
}

void TaskService::become_new_writer() {
  const Locked locked = lock();
  parts_->identity.begin_epoch();
}

std::vector<BuiltIn> TaskService::subscribers() {
  const auto built_in = [this](Projector& projector, std::mutex& mutex, const Projection& projection) {
    return BuiltIn{
        projection.name(), [this, &projector, &mutex, filter = projection.filter()] {
          const std::lock_guard lock(mutex);
          projector.catch_up();
          const Position position = projector.cursor();
          CursorStatus status{.position = position, .lag = log().count(filter, position), .filter = filter};
          // The store's notes only amend the events that it takes.
          std::erase_if(status.filter.types, [](const auto& type) { return type.starts_with("donelog."); });
          return status;
        }};
  };
  return {built_in(parts_->tasks, parts_->tasks_mutex, parts_->tasks_projection),
          built_in(parts_->dedupe, parts_->dedupe_mutex, parts_->dedupe_projection)};
}

}  // namespace donelog
