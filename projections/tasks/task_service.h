#pragma once

#include <memory>

#include "engine/base/progress.h"
#include "engine/base/time.h"
#include "engine/log/local_log.h"
#include "engine/log/state_store.h"
#include "projections/fleet/election/membership.h"
#include "projections/tasks/tasks.h"

namespace donelog {

struct BuiltIn;

// Task state in the process that holds the store. Every decision about a task is made here, one at a time.
// Any thread may call it. Its arguments must outlive it.
class TaskService final : public Tasks, public Membership {
 public:
  TaskService(LocalLog& log, StateStore& state, const Clock& clock);
  ~TaskService() override;

  // Brings the projections to the head, and saves them with their cursors. Every call catches up by itself,
  // so this only bounds the work that a query or the next start has to do.
  void maintain(const Progress& progress = {});

  // Replays the log into `scratch`, which is empty, and throws kDamaged unless the projections equal that.
  // Other calls wait only while the two are compared.
  void verify(StateStore& scratch, const Progress& progress);
  // Derives the projections from the log again. Other calls wait. If it is cut short, the next call goes on.
  void rebuild(const Progress& progress);
  // For a store that may have lost its newest records: each open ending whose wake may have gone out becomes
  // uncertain, with no reminder. Returns how many tasks that touched. In a fleet that goes only for the
  // endings recorded since the restore, as the sender knows about the others.
  std::uint64_t doubt_wakes();
  // For a store whose restore has just been recorded. See `WriterIdentity`.
  void become_new_writer();
  // Records that this store sends no more, if it was chosen to and has been replaced. Its debts wait for
  // that.
  void yield_if_replaced();

  // `tasks`, `dedupe` and `pickup`, for the list of cursors. They refer to this object.
  std::vector<BuiltIn> subscribers();

  // The attempts whose death or deadline this store has to notice. A restored member leaves out those of its
  // earlier epochs until it has caught up, since their endings may be on their way.
  // It first moves each deadline that was set while the clock was ahead, so that it counts from now.
  std::vector<WatchedAttempt> watched_attempts();
  // Opens a debt for an attempt whose deadline has passed, if it still runs and has had no alert.
  void alert_if_overdue(const std::string& task, Attempt attempt);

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

  FleetView join(const Join& join) override;
  void caught_up(const CaughtUp& event) override;
  FleetView choose_sender(const ChooseSender& choice) override;
  FleetView leave() override;
  FleetView fleet() override;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace donelog
