#pragma once

#include <optional>
#include <string>

#include "tests/engine/store/test_store.h"
#include "tests/projections/owner_services.h"

namespace donelog::testing {

// The task service on a real store, with a fake clock.
struct Fleet {
  Fleet() { restart_service(); }

  // Drops all that the projections have not saved, as a kill would.
  void restart_service() { service.emplace(disk.log(), disk.store->state(), disk.clock); }
  void restart() {
    service.reset();
    disk.reopen();
    restart_service();
  }
  OwnerServices* operator->() { return &*service; }

  Finished finish(const std::string& task, TaskState state = TaskState::kDone,
                  const std::string& reason = "") {
    return service->finish({.task = task, .state = state, .reason = reason});
  }
  Status status(const std::string& task) { return service->query({.tasks = {task}}).tasks.at(0); }
  void ack(const std::string& task) { service->acknowledge({.tasks = {{task, disk.log().head()}}}); }

  // Claims the first wake that is due, and reports `outcome` for it if there is one.
  Wake send(std::optional<Outcome> outcome, const WakePolicy& policy = {}) {
    Wake wake = service->begin({.wake = service->due(policy).due.at(0), .policy = policy});
    if (outcome) service->report({.wake = wake.id, .outcome = *outcome, .retry_in = 1s});
    return wake;
  }

  TestStore disk;
  std::optional<OwnerServices> service;
};

}  // namespace donelog::testing
