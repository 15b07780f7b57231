#include <fmt/core.h>

#include "cli/owner/handlers/handlers.h"
#include "cli/owner/handlers/masked_routes.h"
#include "cli/protocol/task_routes.h"
#include "cli/protocol/wake_routes.h"
#include "engine/base/unicode.h"
#include "engine/log/moment.h"
#include "engine/store/store.h"
#include "projections/markers/content.h"
#include "projections/tasks/unrecorded.h"
#include "projections/tasks/views/text_reader.h"
#include "projections/wakes/due/local_wakes.h"

namespace donelog {
namespace {

// What an executor saved while the log was out of reach came first, and its exit must not count as a death
// before that.
void record_saved_requests(const Backend& backend) {
  record_unrecorded(backend.directory, backend.tasks, *backend.keys.secrets());
}

template <class Request>
auto after_saved_requests(const Backend& backend, const Request& request) {
  record_saved_requests(backend);
  return backend.tasks.execute(request);
}

std::optional<Position> as_of_in(const http::Parameters& parameters, Log& log) {
  const auto text = parameters.text("as_of");
  if (!text) return std::nullopt;
  if (const auto position = parse_number(*text)) return Position{*position};
  if (const auto time = parse_rfc3339(*text)) return moment_at(log, last_instant_of(*text, *time)).position;
  throw Error(Code::kInvalid,
              fmt::format("as_of must be a position or an RFC 3339 time, not {}", in_quotes(*text)),
              "Write a time as 2026-07-03T14:05:00Z, and the + of an offset as %2B.");
}

StatusQuery status_query_of(const http::Call& call, Log& log) {
  const http::Parameters parameters(
      call.request().target, {"task", "inbox", "skip_adopted", "state", "after", "limit", "as_of", "endings",
                              "team", "group", "brief"});
  StatusQuery query{.tasks = parameters.all("task"), .as_of = as_of_in(parameters, log)};
  if (const auto state = parameters.text("state")) query.state = parse_state(*state);
  read_parameter(parameters, "inbox", query.inbox);
  read_parameter(parameters, "skip_adopted", query.skip_adopted);
  read_parameter(parameters, "after", query.after);
  read_parameter(parameters, "limit", query.limit);
  read_parameter(parameters, "endings", query.endings);
  read_parameter(parameters, "team", query.teams);
  read_parameter(parameters, "group", query.group);
  read_parameter(parameters, "brief", query.brief);
  return query;
}

StatusPage status_for(const http::Call& call, TaskService& tasks, StatusQuery query) {
  confine(query, grant_of(call.request()), tasks);
  return tasks.query(query);
}

ActivityPage activity_of(TaskService& tasks, const ActivityQuery& query, const Grant& grant) {
  ActivityPage page = tasks.read().table().activity(query);
  for (TaskActivity& row : page.rows) {
    if (const auto position = std::exchange(row.unread, {}))
      row.team = team_in(json::View(data_of_result(tasks.log(), *position).text));
  }
  std::erase_if(page.rows, [&](const TaskActivity& row) { return !is_selected(row.team, grant.teams); });
  return page;
}

}  // namespace

void serve_tasks(http::Router& router, const Backend& backend) {
  TaskService& tasks = backend.tasks;
  Log& log = backend.store.log();
  const Masked masked{router, backend.keys, tasks};

  masked.serve_together(kStartRoute, [&](std::span<Start> starts, std::span<const TaskJob> jobs) {
    for (Start& start : starts) {
      if (start.process) start.process = with_kernel_boot(*start.process);
    }
    tasks.execute_each(jobs);
    await_file_clock();  // So that no marker of an attempt looks older than its start.
  });
  masked.serve_together(kAttachRoute, [&](std::span<Attach> attaches, std::span<const TaskJob> jobs) {
    for (Attach& attach : attaches) attach.process = with_kernel_boot(attach.process);
    record_saved_requests(backend);
    tasks.execute_each(jobs);
  });
  const auto end_each = [&](auto /*requests*/, std::span<const TaskJob> jobs) {
    record_saved_requests(backend);
    tasks.execute_each(jobs);
  };
  masked.serve_together(kFinishRoute, end_each);
  masked.serve_together(kExitRoute, end_each);
  masked.serve(kBeatRoute, [&](const SignOfLife& sign) { return tasks.execute(sign); });
  masked.serve(kObserveRoute, [&](Observe observe) {
    if (observe.process) observe.process = with_kernel_boot(*observe.process);
    return after_saved_requests(backend, observe);
  });
  masked.serve(kCancelRoute, [&](const Cancel& cancel) { return after_saved_requests(backend, cancel); });
  masked.serve(kReopenRoute, [&](const Reopen& reopen) { return tasks.execute(reopen); });
  masked.serve(kExpectRoute, [&](const Expect& expect) {
    for (const std::string& task : expect.tasks) backend.keys.secrets()->refuse_in(task, "a task's id");
    std::vector<Expected> answers = after_saved_requests(backend, expect);
    await_file_clock();
    return answers;
  });
  masked.serve(kAcknowledgeRoute, [&](const Acknowledge& request) { return tasks.execute(request); });
  masked.serve(kRequeueRoute, [&](const Requeue& request) { return tasks.execute(request); });
  masked.serve_call(kIngestRoute, [&](http::Call& call, const Secrets& secrets) {
    Ingest request = request_of(call, kIngestRoute, /*envelope=*/3);
    mask_text(request, secrets);
    // To refuse one file would hold up the others, and leave its ending unseen.
    for (FileReport& file : request.files) file.task = secrets.mask(file.task);
    return ingest(tasks, request);
  });

  masked.serve(kSummaryRoute, [&](const SummaryQuery& query) { return tasks.summary(query); });
  masked.serve_call(kActivityRoute, [&](http::Call& call, const Secrets&) {
    return activity_of(tasks, request_of(call, kActivityRoute), grant_of(call.request()));
  });
  masked.serve_call(kStatusRoute, [&](http::Call& call, const Secrets&) {
    return status_for(call, tasks, status_query_of(call, log));
  });
  masked.serve_call(kTaskRoute, [&](http::Call& call, const Secrets&) {
    const http::Parameters parameters(call.request().target, {"as_of"});
    const StatusPage page =
        status_for(call, tasks, {.tasks = call.arguments, .as_of = as_of_in(parameters, log)});
    if (page.tasks.empty()) throw Error(Code::kNotFound, "there is no task " + in_quotes(call.arguments[0]));
    return page.tasks[0];
  });
  masked.serve_call(kHistoryRoute, [&](http::Call& call, const Secrets&) {
    parameters_of<Nothing>(call);
    require_teams(grant_of(call.request()), tasks, call.arguments);
    return tasks.history(call.arguments[0]);
  });

  masked.serve(kDueWakesRoute, [&](const WakePolicy& policy) { return LocalWakes(tasks).due(policy); });
  masked.serve(kBeginWakeRoute, [&](const BeginWake& request) { return LocalWakes(tasks).begin(request); });
  masked.serve(kNeglectRoute, [&](Nothing) { return find_neglect(tasks, backend.directory); });
  masked.serve(kHoldRoute, [&](const Holds& holds) {
    LocalWakes(tasks).hold(holds);
    return Nothing{};
  });
  masked.serve(kReportWakeRoute, [&](const WakeReport& report) {
    LocalWakes(tasks).report(report);
    return Nothing{};
  });
}

}  // namespace donelog
