#pragma once

#include "projections/fleet/election/membership.h"
#include "projections/markers/ingest.h"
#include "projections/tasks/commands/acknowledge.h"
#include "projections/tasks/commands/attach.h"
#include "projections/tasks/commands/exited.h"
#include "projections/tasks/commands/requeue.h"
#include "projections/tasks/task_service.h"
#include "projections/wakes/due/local_wakes.h"
#include "projections/wakes/due/pickup_cursor.h"

namespace donelog::testing {

// What an owner builds on a store, as one object with a call for each request.
struct OwnerServices : TaskService, LocalWakes, Membership {
  OwnerServices(LocalLog& log, StateStore& state, const Clock& clock)
      : TaskService(log, state, clock),
        LocalWakes(static_cast<TaskService&>(*this)),
        Membership(static_cast<TaskService&>(*this)) {}

  Running start(const Start& request) { return execute(request); }
  Running attach(const Attach& request) { return execute(request); }
  Finished finish(const Finish& request) { return execute(request); }
  Finished exited(const Exited& request) { return execute(request); }
  std::vector<Acknowledged> acknowledge(const Acknowledge& request) { return execute(request); }
  std::vector<Requeued> requeue(const Requeue& request) { return execute(request); }
  std::vector<Ingested> ingest(const Ingest& request) { return donelog::ingest(*this, request); }

  // A reply, or why there is none.
  template <class Reply>
  struct Outcome {
    std::optional<Reply> reply;
    std::optional<Error> error;
  };

  // For `execute_each`.
  template <class Request, class Reply>
  static TaskJob job(const Request& request, Outcome<Reply>& outcome) {
    const auto fail = [&outcome] {
      try {
        throw;
      } catch (const Error& error) {
        outcome.error = error;
      }
    };
    return job_for(request, [&outcome](Reply reply) { outcome.reply = std::move(reply); }, fail);
  }

  std::vector<Outcome<Finished>> finish_together(const std::vector<Finish>& requests) {
    std::vector<Outcome<Finished>> outcomes(requests.size());
    std::vector<TaskJob> jobs;
    jobs.reserve(requests.size());
    for (const Finish& request : requests) jobs.push_back(job(request, outcomes[jobs.size()]));
    execute_each(jobs);
    return outcomes;
  }

  // As the owner lists them.
  std::vector<BuiltIn> subscribers() {
    std::vector<BuiltIn> all = TaskService::subscribers();
    all.push_back(pickup_cursor(*this));
    return all;
  }
};

}  // namespace donelog::testing
