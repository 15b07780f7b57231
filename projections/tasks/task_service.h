#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/base/progress.h"
#include "projections/tasks/task_jobs.h"
#include "projections/tasks/views/history.h"
#include "projections/tasks/views/status.h"
#include "projections/tasks/views/summary.h"

namespace donelog {

struct BuiltIn;

// Task state in the process that holds the store. Every decision about a task is made through it, one at a
// time. Each call reflects every record that was acknowledged before it began, and each write is atomic and
// synced. Any thread may call it, and any call may throw kUnavailable or kDamaged. Its arguments must outlive
// it.
class TaskService {
  struct Parts;

 public:
  // The state at the head of the log. Every other call waits while this exists, and what it gives is good
  // until then.
  class Reading {
   public:
    TaskTable table();
    FleetState fleet();
    const State& dedupe();
    const std::string& writer() const;
    // The position that the last `table` or `fleet` reflects.
    Position head();

   private:
    friend class TaskService;
    Reading(Parts& parts, std::unique_lock<std::mutex> turn);

    Parts& parts_;
    std::unique_lock<std::mutex> turn_;
    std::unique_lock<std::mutex> tasks_lock_;
    std::unique_lock<std::mutex> dedupe_lock_;
  };

  // The same, once no decision is still on its way to the disk, so that the next can rest on it.
  class Locked : public Reading {
   public:
    // An empty `id` is drawn at random.
    Transaction begin(const std::string& id = {});
    // For decisions that will not be appended, so it works on a store that cannot be written.
    Transaction begin_dry_run();
    // Appends what `decide` has to say of each task in the inbox. Returns how many tasks that changed.
    std::uint64_t change_inbox(
        const std::function<std::vector<Change>(const Task&, const FleetState&)>& decide);

   private:
    friend class TaskService;
    explicit Locked(Parts& parts);
  };

  TaskService(LocalLog& log, StateStore& state, const Clock& clock, const StoreFiles* files = nullptr);
  ~TaskService();

  Reading read() { return {*parts_, {}}; }
  Locked lock() { return Locked(*parts_); }
  LocalLog& log() const;
  Time now() const;

  // Carries out a request, through the `carry_out` that is declared beside it. Throws kInvalid or kConflict
  // if it is refused, and nothing is written then.
  template <class Request>
  auto execute(const Request& request) {
    Locked locked = lock();
    Transaction transaction = locked.begin(request.id);
    return carry_out(transaction, request);
  }

  // Carries out each job, or tells it of its failure. Those about different tasks share one sync, during
  // which queries go on.
  void execute_each(std::span<const TaskJob> jobs);

  StatusPage query(const StatusQuery& query);
  Summary summary(const SummaryQuery& query = {});
  // The task's last 1,000 steps, oldest first.
  std::vector<HistoryLine> history(const std::string& task);

  // The attempts whose death or deadline this store has to notice. A restored member of a fleet leaves out
  // those from before the restore until it has caught up, since their endings may be on their way. It first
  // moves each deadline that was set while the clock was ahead, so that it counts from now.
  std::vector<WatchedAttempt> watched_attempts();
  // Each opens a debt, if the attempt is still watched for that: one whose deadline has passed, and one that
  // the
  // caller has found silent.
  void alert_if_overdue(const std::string& task, Attempt attempt);
  void alert_of_silence(const std::string& task, Attempt attempt);

  // Brings the projections to the head, and saves them with their cursors. Every call catches up by itself,
  // so this only bounds the work that a query or the next start has to do.
  void maintain(const Progress& progress = {});
  // Replays the log into `scratch`, which is empty, and throws kDamaged unless the projections equal that.
  // Other calls wait only while the two are compared.
  void verify(StateStore& scratch, const Progress& progress);
  // Derives the projections from the log again. Other calls wait. If it is cut short, the next call goes on.
  void rebuild(const Progress& progress);
  // For a store whose restore has just been recorded. See `WriterIdentity`.
  void become_new_writer();
  // `tasks` and `dedupe`, for the list of cursors. They refer to this object.
  std::vector<BuiltIn> subscribers();

 private:
  std::unique_ptr<Parts> parts_;
};

}  // namespace donelog
