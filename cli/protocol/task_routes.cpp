#include "cli/protocol/task_routes.h"

#include <algorithm>
#include <iterator>

#include "engine/base/text.h"
#include "engine/http/target.h"
#include "engine/json/codec.h"

namespace donelog {
namespace {

using http::add_parameter;

// So many of the longest ids, each byte escaped, fit in a request's header.
constexpr std::size_t kTasksInOneQuery = 256;

// The id is drawn before the first try, so that every try has the same.
template <class Request>
std::string post(Connection& connection, std::string target, Request request) {
  if (request.id.empty()) request.id = random_hex(16);
  return connection.post(std::move(target), json::encode(request, json::Empty::kOmit));
}

template <class Reply>
Reply decoded(const std::string& body) {
  return json::decode<Reply>(json::View(body));
}

std::string path_of(const std::string& task, std::string_view verb) {
  check_task_id(task);
  return ("/v1/tasks/" + http::percent_encode(task) + '/').append(verb);
}

StatusPage page_of(Connection& connection, const StatusQuery& query, std::span<const std::string> tasks) {
  std::string target = "/v1/tasks";
  for (const std::string& task : tasks) add_parameter(target, "task", task);
  if (query.inbox) add_parameter(target, "inbox", "true");
  if (query.skip_adopted) add_parameter(target, "skip_adopted", "true");
  if (query.state) add_parameter(target, "state", name_of(*query.state));
  if (!query.after.empty()) add_parameter(target, "after", query.after);
  if (query.as_of) add_parameter(target, "as_of", number(*query.as_of));
  if (query.endings) add_parameter(target, "endings", *query.endings);
  add_parameter(target, "limit", query.limit);
  return decoded<StatusPage>(connection.get(std::move(target)));
}

}  // namespace

// Ids are checked here too, since encoding would mend one that is not UTF-8, and so name another task.

Running RemoteTasks::start(const Start& start) {
  return decoded<Running>(post(connection_, path_of(start.task, "start"), start));
}

Running RemoteTasks::attach(const Attach& attach) {
  return decoded<Running>(post(connection_, path_of(attach.task, "attach"), attach));
}

Finished RemoteTasks::exited(const Exited& exited) {
  return decoded<Finished>(post(connection_, path_of(exited.task, "exit"), exited));
}

Finished RemoteTasks::finish(const Finish& finish) {
  return decoded<Finished>(post(connection_, path_of(finish.task, "finish"), finish));
}

std::vector<Ingested> RemoteTasks::ingest(const Ingest& ingest) {
  for (const FileReport& file : ingest.files) check_task_id(file.task);
  return decoded<std::vector<Ingested>>(
      connection_.post("/v1/files", json::encode(ingest, json::Empty::kOmit)));
}

Summary RemoteTasks::summary() {
  return decoded<Summary>(connection_.get("/v1/summary"));
}

std::vector<HistoryLine> RemoteTasks::history(const std::string& task) {
  return decoded<std::vector<HistoryLine>>(connection_.get(path_of(task, "history")));
}

std::vector<Acknowledged> RemoteTasks::acknowledge(const Acknowledge& acknowledge) {
  for (const AckTarget& target : acknowledge.tasks) check_task_id(target.task);
  return decoded<std::vector<Acknowledged>>(post(connection_, "/v1/acks", acknowledge));
}

std::vector<Requeued> RemoteTasks::requeue(const Requeue& requeue) {
  std::ranges::for_each(requeue.tasks, check_task_id);
  return decoded<std::vector<Requeued>>(post(connection_, "/v1/requeues", requeue));
}

StatusPage RemoteTasks::query(const StatusQuery& query) {
  std::ranges::for_each(query.tasks, check_task_id);
  std::span<const std::string> left = query.tasks;
  const auto next_page = [&] {
    const auto some = left.first(std::min(left.size(), kTasksInOneQuery));
    left = left.subspan(some.size());
    return page_of(connection_, query, some);
  };
  StatusPage page = next_page();
  while (!left.empty()) {
    StatusPage more = next_page();
    std::ranges::move(more.tasks, std::back_inserter(page.tasks));
    std::ranges::move(more.missing, std::back_inserter(page.missing));
  }
  return page;
}

DueWakes RemoteTasks::due(const WakePolicy& policy) {
  std::string target = "/v1/agenda";
  add_parameter(target, "batch", policy.batch);
  add_parameter(target, "max", policy.max);
  add_parameter(target, "wakes_per_hour", policy.wakes_per_hour);
  add_parameter(target, "remind", format_duration(policy.remind));
  if (!policy.executor.empty()) add_parameter(target, "executor", policy.executor);
  return decoded<DueWakes>(connection_.get(std::move(target)));
}

Wake RemoteTasks::claim(const BeginWake& claim) {
  return decoded<Wake>(post(connection_, "/v1/wakes", claim));
}

void RemoteTasks::report(const WakeReport& report) {
  post(connection_, "/v1/wakes/" + http::percent_encode(report.wake) + "/outcome", report);
}

}  // namespace donelog
