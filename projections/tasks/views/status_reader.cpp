#include "projections/tasks/views/status_reader.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/unicode.h"
#include "engine/log/moment.h"

namespace donelog {
namespace {

// A page ends early once it holds this much text, or has passed over so many tasks and endings that others
// wait on it.
constexpr std::size_t kPageTextBytes = 2 * 1024 * 1024;
constexpr std::size_t kPageVisits = 10'000;
// Named tasks come on one page, which must still fit in memory.
constexpr std::size_t kNamedTextBytes = 32 * 1024 * 1024;

std::size_t text_bytes_of(const Status& status) {
  std::size_t bytes = status.reason.size();
  for (const OpenEnding& open : status.open)
    bytes += open.reason.size() + (open.report ? open.report->size() : 0);
  return bytes;
}

std::vector<std::int32_t> pids_of(const Run& run) {
  std::vector<std::int32_t> pids;
  pids.reserve(run.processes.size());
  for (const ProcessId& process : run.processes) pids.push_back(process.pid);
  return pids;
}

bool is_in(const Task& task, TaskState state) {
  return state == TaskState::kRunning ? task.is_running() : task.state() == state;
}

Status status_of(Log& log, const Task& task, Time now) {
  Status status{.task = task.id, .attempt = task.attempt(), .state = task.state(), .pickup = task.pickup()};
  const Run* run = task.live_run(task.attempt());
  const Ending* latest = run == nullptr ? task.latest_ending(task.attempt()) : nullptr;
  // With neither, the task is known only from a quarantined file.
  if (run == nullptr && latest == nullptr) latest = &task.endings.back();
  if (!task.runs.empty()) status.team = task.runs.back().team;

  TextReader texts(log);
  EndingText latest_text;
  if (latest != nullptr) {
    latest_text = texts.read(latest->text, latest->position);
    status.reason = latest_text.reason;
    status.position = latest->position;
    status.time = latest->time;
    status.callback_context = latest->callback_context;
    status.machine = writer_of(latest->ref);
  } else {
    status.position = run->position;
    status.time = run->time;
    status.deadline = run->deadline;
    status.machine = writer_of(run->ref);
    status.pids = pids_of(*run);
  }
  status.time = corrected_time(log, status.position, status.time, now);
  for (const Run* earlier : task.runs_before(task.attempt())) {
    status.earlier.push_back({earlier->attempt, earlier->position,
                              corrected_time(log, earlier->position, earlier->time, now), pids_of(*earlier),
                              writer_of(earlier->ref)});
  }
  status.open_count = task.open_count();
  for (const Ending* ending : task.open_endings()) {
    EndingText text = ending == latest ? latest_text : texts.read(ending->text, ending->position);
    const Debt& debt = ending->debt;
    status.open.push_back({ending->attempt, ending->state, std::move(text.reason), std::move(text.report),
                           ending->position, corrected_time(log, ending->position, ending->time, now),
                           debt.pickup, debt.wake.empty() ? std::nullopt : std::optional(debt.wake),
                           debt.failures, debt.retry_at, ending->callback_context, ending->from_file,
                           writer_of(ending->ref)});
  }
  return status;
}

}  // namespace

EndingText TextReader::read(Position text, Position position) {
  constexpr std::size_t kBytesInFull = 16 * 1024 * 1024;
  constexpr std::size_t kCharactersOnceCut = 200;
  if (text == Position{}) return {};
  const std::string line = line_at(log_, text);
  const json::View data = Record(line).event()["data"];
  const auto fitted = [&](const json::View value) {
    std::string whole = value.string();
    bytes_ += whole.size();
    return bytes_ <= kBytesInFull ? whole : shorten(whole, kCharactersOnceCut);
  };
  const json::View report = data[text == position ? "report" : "report_path"];
  return {fitted(data["reason"]), report ? std::optional(fitted(report)) : std::nullopt};
}

FoundTasks find_tasks(const TaskList& table, const StatusQuery& query) {
  if (query.limit == 0) throw Error(Code::kInvalid, "the limit must be at least 1");
  FoundTasks found;
  const Selection listed{.limit = query.endings ? *query.endings : SIZE_MAX};
  const auto add = [&](const Task& task) {
    if (query.state && !is_in(task, *query.state)) return false;
    found.tasks.push_back(table.with_backlog(task, listed));
    return true;
  };
  for (const std::string& id : query.tasks) {
    check_task_id(id);
    const Task task = table.task(id);
    task.exists() ? void(add(task)) : found.page.missing.push_back(id);
  }
  if (!query.tasks.empty()) return found;

  std::size_t visits = 0;
  const auto visit = [&](std::string_view key, const Task& task) {
    if (task.exists() && add(task)) {
      found.keys.emplace_back(key);
      visits += std::max<std::size_t>(found.tasks.back().endings.size(), 1) - 1;
    }
    if (found.tasks.size() >= query.limit || ++visits >= kPageVisits) found.page.next.emplace(key);
    return !found.page.next;
  };
  query.inbox ? table.each_in_inbox(query.after, query.skip_adopted, visit)
              : table.each_task(query.after, visit);
  return found;
}

void describe_tasks(Log& log, FoundTasks& found, Time now) {
  std::vector<Status>& statuses = found.page.tasks;
  std::size_t bytes = 0;
  for (const Task& task : found.tasks) {
    if (!found.keys.empty() && bytes >= kPageTextBytes) {
      found.page.next = found.keys[statuses.size() - 1];
      return;
    }
    if (bytes > kNamedTextBytes) {
      throw Error(Code::kInvalid, "the texts of the named tasks are over the limit of 32 MiB",
                  "Name fewer tasks at a time.");
    }
    bytes += text_bytes_of(statuses.emplace_back(status_of(log, task, now)));
  }
}

void add_circumstances(FoundTasks& found, const FleetState& fleet) {
  for (auto task = found.tasks.begin(); Status & status : found.page.tasks) {
    status.machine = fleet.machine_of(*status.machine);
    for (EarlierAttempt& earlier : status.earlier) earlier.machine = fleet.machine_of(*earlier.machine);
    for (auto open = status.open.begin(); const Ending* ending : task->open_endings()) {
      const Debt& debt = ending->debt;
      open->machine = fleet.machine_of(*open->machine);

      if (const auto writer =
              awaits_runner(debt.pickup) ? fleet.awaited_for(debt.stamp.writer, debt.since) : std::nullopt)
        open->awaits = fleet.machine_of(*writer);
      ++open;
    }
    ++task;
  }
}

}  // namespace donelog
