#pragma once

#include "cli/protocol/connection.h"
#include "projections/tasks/tasks.h"

namespace donelog {

// The tasks of a store, through its owner. Each call rides out the owner's death, and takes effect once.
class RemoteTasks final : public Tasks {
 public:
  explicit RemoteTasks(Connection& connection) : connection_(connection) {}

  Running start(const Start& start) override;
  Running attach(const Attach& attach) override;
  Finished exited(const Exited& exited) override;
  std::vector<Ingested> ingest(const Ingest& ingest) override;
  Summary summary() override;
  std::vector<HistoryLine> history(const std::string& task) override;
  Finished finish(const Finish& finish) override;
  std::vector<Acknowledged> acknowledge(const Acknowledge& acknowledge) override;
  std::vector<Requeued> requeue(const Requeue& requeue) override;
  StatusPage query(const StatusQuery& query) override;
  DueWakes due(const WakePolicy& policy) override;
  Wake claim(const BeginWake& claim) override;
  void report(const WakeReport& report) override;

 private:
  Connection& connection_;
};

}  // namespace donelog
