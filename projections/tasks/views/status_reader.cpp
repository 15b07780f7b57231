#include "projections/tasks/views/status_reader.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/unicode.h"
#include "engine/log/moment.h"
#include "projections/tasks/views/text_reader.h"

namespace donelog {
namespace {

// A page ends early once it holds this much text, or has passed over so many tasks and endings that others
// wait on it.
constexpr std::size_t kPageTextBytes = 2 * 1024 * 1024;
constexpr std::size_t kPageVisits = 10'000;
// Named tasks come on one page, which must still fit in memory.
constexpr std::size_t kNamedTextBytes = 32 * 1024 * 1024;

std::size_t bytes_of(const EndingDetails& details) {
  const std::optional<LastOutput>& output = details.output;
  return details.title.size() + details.directory.size() + details.data.text.size() +
         (output ? output->stdout.size() + output->stderr.size() + output->log.size() : 0);
}

std::size_t text_bytes_of(const Status& status) {
  std::size_t bytes = status.reason.size() + bytes_of(status);
  for (const OpenEnding& open : status.open)
    bytes += open.reason.size() + (open.report ? open.report->size() : 0) + bytes_of(open);
  return bytes;
}

std::vector<std::int32_t> pids_of(const Run& run) {
  std::vector<std::int32_t> pids;
  pids.reserve(run.processes.size());
  for (const ProcessId& process : run.processes) pids.push_back(process.pid);
  return pids;
}

bool is_selected(const Task& task, const StatusQuery& query) {
  if (query.state && !(query.state == TaskState::kRunning ? task.is_running() : task.state() == query.state))
    return false;
  if (!query.group.empty() && std::ranges::count(task.runs, query.group, &Run::fan_out) == 0) return false;
  return query.teams.empty() || InboxPlace::of(task, query.teams) ||
         (!query.inbox && is_among(task.team(), query.teams));
}

std::vector<const Ending*> listed_endings(const Task& task, std::span<const std::string> teams) {
  std::vector<const Ending*> open = task.open_endings();
  std::erase_if(open, [&](const Ending* ending) { return !donelog::is_selected(ending->team, teams); });
  return open;
}

OpenEnding open_ending_of(const Ending& ending, EndingText text, Time time) {
  const Debt& debt = ending.debt;
  const auto if_any = [](const std::string& name) {
    return name.empty() ? std::nullopt : std::optional(name);
  };
  OpenEnding open{std::move(text.details), ending.attempt,       ending.state,  std::move(text.reason),
                  std::move(text.report),  ending.position,      time,          debt.pickup,
                  if_any(debt.wake),       debt.failures,        debt.retry_at, ending.callback_context,
                  ending.from_file,        writer_of(ending.ref)};
  open.alert = ending.alert;
  open.collector = if_any(debt.collector);
  for (const Debt& escalation : ending.escalations) {
    if (debts::kWoken.contains(escalation.pickup)) open.escalated.push_back(escalation.collector);
  }
  open.waits_for_group = queue_of(ending) == Queue::kFanOuts;
  open.reopened = ending.reopens.has_value();
  return open;
}

Status status_of(LocalLog& log, const Task& task, std::span<const std::string> teams, Time now, bool brief) {
  const Run* run = task.live_run(task.attempt());
  const Ending* latest = run == nullptr ? task.latest_ending(task.attempt()) : nullptr;
  // With neither, the task is known only from a quarantined file.
  if (run == nullptr && latest == nullptr) latest = &task.endings.back();
  TextReader texts(log, brief);
  const EndingText latest_text = latest != nullptr ? texts.read(with_texts_located(task, *latest))
                                                   : EndingText{.details = texts.read(*run)};
  Status status{latest_text.details, task.id, task.attempt(), task.state()};
  status.pickup = task.pickup();
  status.team = task.team();
  if (latest != nullptr) {
    status.reason = latest_text.reason;
    status.position = latest->position;
    status.time = latest->time;
    status.callback_context = latest->callback_context;
    status.machine = writer_of(latest->ref);
  } else {
    status.position = run->position;
    status.time = run->time;
    status.deadline = run->deadline;
    status.idle = run->idle;
    status.machine = writer_of(run->ref);
    status.pids = pids_of(*run);
  }
  status.time = corrected_time(log, status.position, status.time, now);
  for (const Run* earlier : task.runs_before(task.attempt())) {
    status.earlier.push_back({earlier->attempt, earlier->position,
                              corrected_time(log, earlier->position, earlier->time, now), pids_of(*earlier),
                              writer_of(earlier->ref)});
  }
  for (const EndingGroup& group : task.open_groups()) {
    if (donelog::is_selected(group.team, teams)) status.open_count += group.count;
  }
  for (const Ending* ending : listed_endings(task, teams)) {
    status.open.push_back(open_ending_of(
        *ending, ending == latest ? latest_text : texts.read(with_texts_located(task, *ending)),
        corrected_time(log, ending->position, ending->time, now)));
    for (const Hold& hold : task.holds) {
      if (hold.clock > ending->clock) status.open.back().held.push_back(hold.cause);
    }
  }
  return status;
}

}  // namespace

FoundTasks find_tasks(const TaskList& table, const StatusQuery& query) {
  if (query.limit == 0) throw Error(Code::kInvalid, "the limit must be at least 1");
  FoundTasks found{.teams = query.teams};
  const Selection listed{
      .groups = [&](const EndingGroup& group) { return is_selected(group.team, query.teams); },
      .limit = query.endings ? *query.endings : SIZE_MAX};
  const auto add = [&](const Task& task) {
    if (!is_selected(task, query)) return false;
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
  if (query.inbox) {
    table.each_in_inbox({query.after, query.skip_adopted, query.teams}, visit);
  } else {
    query.group.empty() ? table.each_task(query.after, visit)
                        : table.each_member(query.group, query.after, visit);
  }
  return found;
}

void describe_tasks(LocalLog& log, FoundTasks& found, Time now, bool brief) {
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
    bytes += text_bytes_of(statuses.emplace_back(status_of(log, task, found.teams, now, brief)));
  }
}

void add_circumstances(FoundTasks& found, const FleetState& fleet) {
  for (auto task = found.tasks.begin(); Status & status : found.page.tasks) {
    status.machine = fleet.machine_of(*status.machine);
    for (EarlierAttempt& earlier : status.earlier) earlier.machine = fleet.machine_of(*earlier.machine);
    for (auto open = status.open.begin(); const Ending* ending : listed_endings(*task, found.teams)) {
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
