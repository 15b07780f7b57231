#include "projections/service/status.h"

#include <algorithm>

#include "engine/base/error.h"

namespace donelog {
namespace {

// A page ends early once it holds this much text, or has passed over so many tasks that others wait on it.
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
  return task.state() == state || (state == TaskState::kRunning && !task.runs_before(task.attempt()).empty());
}

Status status_of(Log& log, const Task& task) {
  Status status{.task = task.id, .attempt = task.attempt(), .state = task.state(), .pickup = task.pickup()};
  const Run* run = task.live_run(task.attempt());
  const Ending* latest = run == nullptr ? task.latest_ending(task.attempt()) : nullptr;
  // With neither, the task is known only from a quarantined file.
  if (run == nullptr && latest == nullptr) latest = &task.endings.back();
  if (!task.runs.empty()) status.team = task.runs.back().team;

  EndingText latest_text;
  if (latest != nullptr) {
    latest_text = text_of(log, *latest);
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
  for (const Run* earlier : task.runs_before(task.attempt())) {
    status.earlier.push_back(
        {earlier->attempt, earlier->position, earlier->time, pids_of(*earlier), writer_of(earlier->ref)});
  }
  status.open_count = task.open_endings().size();
  for (const Ending* ending : task.open_endings()) {
    EndingText text = ending == latest ? latest_text : text_of(log, *ending);
    const Debt& debt = ending->debt;
    status.open.push_back(
        {ending->attempt, ending->state, std::move(text.reason), std::move(text.report), ending->position,
         ending->time, debt.pickup, debt.wake.empty() ? std::nullopt : std::optional(debt.wake),
         debt.failures, debt.retry_at, ending->callback_context, ending->from_file, writer_of(ending->ref)});
  }
  return status;
}

}  // namespace

EndingText text_of(Log& log, const Ending& ending) {
  if (ending.text == Position{}) return {};
  const std::string line = line_at(log, ending.text);
  const json::View data = Record(line).event()["data"];
  const json::View report = data[ending.text == ending.position ? "report" : "report_path"];
  return {data["reason"].string(), report ? std::optional(report.string()) : std::nullopt};
}

StatusPage find_statuses(Log& log, const TaskList& table, const StatusQuery& query) {
  if (query.limit == 0) throw Error(Code::kInvalid, "the limit must be at least 1");
  StatusPage page;
  std::size_t bytes = 0;
  const auto add = [&](const Task& task) {
    if (query.state && !is_in(task, *query.state)) return;
    bytes += text_bytes_of(page.tasks.emplace_back(status_of(log, task)));
  };
  for (const std::string& id : query.tasks) {
    check_task_id(id);
    if (bytes > kNamedTextBytes) {
      throw Error(Code::kInvalid, "the texts of the named tasks are over the limit of 32 MiB",
                  "Name fewer tasks at a time.");
    }
    const Task task = table.task(id);
    task.exists() ? add(task) : page.missing.push_back(id);
  }
  if (!query.tasks.empty()) return page;

  std::size_t visits = 0;
  const auto visit = [&](std::string_view key, const Task& task) {
    if (task.exists()) add(task);
    if (page.tasks.size() >= query.limit || bytes >= kPageTextBytes || ++visits >= kPageVisits)
      page.next = key;
    return !page.next;
  };
  query.inbox ? table.each_in_inbox(query.after, query.skip_adopted, visit)
              : table.each_task(query.after, visit);
  return page;
}

void name_machines(StatusPage& page, const TaskTable& table, const Roster& roster) {
  for (Status& status : page.tasks) {
    status.machine = roster.machine_of(*status.machine);
    for (EarlierAttempt& earlier : status.earlier) earlier.machine = roster.machine_of(*earlier.machine);
    const Task task = roster.in_fleet() && !status.open.empty() ? table.task(status.task) : Task{};
    for (OpenEnding& open : status.open) {
      open.machine = roster.machine_of(*open.machine);
      const auto ending = std::ranges::find(task.endings, open.position, &Ending::position);
      const bool is_unsent =
          open.pickup == Pickup::kOwed || open.pickup == Pickup::kBuilt || open.pickup == Pickup::kParked;
      if (!is_unsent || ending == task.endings.end()) continue;
      if (const auto writer = roster.awaited_for(ending->debt.stamp.writer, ending->debt.since))
        open.awaits = roster.machine_of(*writer);
    }
  }
}

}  // namespace donelog
