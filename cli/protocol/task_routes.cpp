#include "cli/protocol/task_routes.h"

#include <algorithm>
#include <iterator>
#include <span>

namespace donelog {
namespace {

using http::add_parameter;

// So many of the longest ids, each byte escaped, fit in a request's header.
constexpr std::size_t kTasksInOneQuery = 256;

StatusPage page_of(Connection& owner, const StatusQuery& query, std::span<const std::string> tasks) {
  http::Request request = request_to(kStatusRoute);
  std::string& target = request.target;
  for (const std::string& task : tasks) add_parameter(target, "task", task);
  if (query.inbox) add_parameter(target, "inbox", "true");
  if (query.skip_adopted) add_parameter(target, "skip_adopted", "true");
  if (query.state) add_parameter(target, "state", name_of(*query.state));
  if (!query.after.empty()) add_parameter(target, "after", query.after);
  if (query.as_of) add_parameter(target, "as_of", number(*query.as_of));
  if (query.endings) add_parameter(target, "endings", *query.endings);
  for (const std::string& team : query.teams) add_parameter(target, "team", team);
  if (!query.group.empty()) add_parameter(target, "group", query.group);
  if (query.brief) add_parameter(target, "brief", "true");
  add_parameter(target, "limit", query.limit);
  return json::decode<StatusPage>(json::View(owner.call(Purpose::kRead, request)));
}

}  // namespace

StatusPage ask_status(Connection& owner, const StatusQuery& query) {
  std::ranges::for_each(query.tasks, check_task_id);
  std::span<const std::string> left = query.tasks;
  const auto next_page = [&] {
    const auto some = left.first(std::min(left.size(), kTasksInOneQuery));
    left = left.subspan(some.size());
    return page_of(owner, query, some);
  };
  StatusPage page = next_page();
  while (!left.empty()) {
    StatusPage more = next_page();
    std::ranges::move(more.tasks, std::back_inserter(page.tasks));
    std::ranges::move(more.missing, std::back_inserter(page.missing));
  }
  return page;
}

std::vector<HistoryLine> ask_history(Connection& owner, const std::string& task) {
  check_task_id(task);
  return json::decode<std::vector<HistoryLine>>(
      json::View(owner.call(Purpose::kRead, request_to(kHistoryRoute, task))));
}

}  // namespace donelog
