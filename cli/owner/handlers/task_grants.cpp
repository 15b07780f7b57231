#include "cli/owner/handlers/task_grants.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/unicode.h"
#include "projections/tasks/task_service.h"

namespace donelog {

void require_teams(const Grant& grant, TaskService& tasks, std::span<const std::string> named) {
  if (grant.teams.empty()) return;
  for (const std::string& task : named) {
    const StatusPage page = tasks.query({.tasks = {task}, .endings = 0, .teams = grant.teams, .brief = true});
    if (page.tasks.empty() && page.missing.empty())
      throw grant.refusal("collect the task " + in_quotes(task),
                          fmt::format("It is for {}.", printable(join(grant.teams, " and "))));
  }
}

void confine(Acknowledge& request, const Grant& grant, TaskService& tasks) {
  request.token = grant.token;
  request.teams = grant.teams_for(std::move(request.teams));
  if (grant.teams.empty()) return;
  std::vector<std::string> named;
  std::ranges::transform(request.tasks, std::back_inserter(named), &AckTarget::task);
  if (!request.wake.empty()) {
    const std::vector<WakePart> parts = tasks.read().table().wakes().parts_of(request.wake);
    std::ranges::transform(parts, std::back_inserter(named), &WakePart::task);
  }
  require_teams(grant, tasks, named);
}

void confine(Requeue& request, const Grant& grant, TaskService& tasks) {
  request.teams = grant.teams;
  require_teams(grant, tasks, std::vector<std::string>(request.tasks.begin(), request.tasks.end()));
}

void confine(StatusQuery& query, const Grant& grant, TaskService& tasks) {
  query.teams = grant.teams_for(std::move(query.teams));
  require_teams(grant, tasks, query.tasks);
}

void confine(SummaryQuery& query, const Grant& grant, TaskService& /*tasks*/) {
  query.team = grant.teams_for(std::move(query.team));
}

}  // namespace donelog
