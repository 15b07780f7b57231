#pragma once

// Holding requests about tasks to their grants. Each call throws kForbidden.

#include <span>
#include <string>

#include "cli/protocol/grant.h"
#include "cli/protocol/task_routes.h"

namespace donelog {

class TaskService;

// For each of the `named` tasks that exists: it, or one of its open endings, is of the grant's teams.
void require_teams(const Grant& grant, TaskService& tasks, std::span<const std::string> named);

// Each narrows a request to what `grant` allows.
void confine(Acknowledge& request, const Grant& grant, TaskService& tasks);
void confine(Requeue& request, const Grant& grant, TaskService& tasks);
void confine(StatusQuery& query, const Grant& grant, TaskService& tasks);
void confine(SummaryQuery& query, const Grant& grant, TaskService& tasks);

template <class Request>
void confine(Request& request, const Grant& grant, TaskService& /*tasks*/) {
  if constexpr (requires { request.task; }) grant.require_task(request.task);
  if constexpr (requires { request.process; }) {
    if (std::optional<ProcessId>(request.process)) grant.require_local("have a process watched");
  }
  if constexpr (requires { request.log; }) {
    if (!request.log.empty()) grant.require_local("have a file read");
  }
  if constexpr (requires { request.masks; }) {
    if (!request.masks.empty()) grant.require_local("have a file masked");
  }
}

}  // namespace donelog
