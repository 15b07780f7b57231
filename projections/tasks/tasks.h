#pragma once

// The contract between the commands and the pickup runner on one side, and task state on the other.
//
// A request that writes has an `id`, which the caller draws at random. Repeating the request under the same
// id takes effect once and gives the same answer. An empty id is drawn for the caller.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/json/json.h"
#include "engine/log/record.h"
#include "projections/markers/ingest.h"
#include "projections/tasks/lifecycle.h"
#include "projections/tasks/model/vocabulary.h"

namespace donelog {

struct Finish {
  std::string id;
  std::string task;
  TaskState state = TaskState::kUnknown;  // Done, failed, blocked or escalated.
  std::string reason;
  std::string report;
  json::Raw data;
  std::optional<Attempt> attempt;  // None means the latest.
  bool wake = true;
  std::string schedule_id;  // From a context file. It counts if the attempt's start had none.
  // When it was asked for, if that was not now. The latest attempt is that of then.
  std::optional<Time> time;
  // Set if `attempt` came from the variables of a `run` that is gone. The caller may then be working on a
  // newer attempt, so while one runs, the ending is never a repeat.
  std::optional<bool> outlived_run;
};
BOOST_DESCRIBE_STRUCT(Finish, (),
                      (id, task, state, reason, report, data, attempt, wake, schedule_id, time, outlived_run))

struct Finished {
  std::string task;
  Attempt attempt{};
  TaskState state{};
  Position position{};           // Of the ending, or of the one that it repeats.
  bool duplicate = false;        // It repeats an ending, and owes nothing.
  std::optional<Attempt> newer;  // After `outlived_run`, the newer attempt that is still running.
};
BOOST_DESCRIBE_STRUCT(Finished, (), (task, attempt, state, position, duplicate, newer))

struct AckTarget {
  std::string task;
  std::optional<Position> through;  // None means the task's only open ending.
};
BOOST_DESCRIBE_STRUCT(AckTarget, (), (task, through))

// One of `tasks`, `wake` and `adopted`.
struct Acknowledge {
  std::string id;
  std::vector<AckTarget> tasks;
  std::string wake;
  bool adopted = false;  // The adopted endings of up to 1,000 tasks. Ask again until the answer is empty.
  std::string executor;  // The task that the caller is working on, if any.
};
BOOST_DESCRIBE_STRUCT(Acknowledge, (), (id, tasks, wake, adopted, executor))

struct Acknowledged {
  std::string task;
  bool duplicate = false;  // Nothing was left to clear.
  std::uint64_t open = 0;  // Later endings, which are still owed.
};
BOOST_DESCRIBE_STRUCT(Acknowledged, (), (task, duplicate, open))

struct Requeue {
  std::string id;
  std::vector<std::string> tasks;
  std::string executor;
};
BOOST_DESCRIBE_STRUCT(Requeue, (), (id, tasks, executor))

struct Requeued {
  std::string task;
  bool duplicate = false;  // It was waiting for its first try already.
};
BOOST_DESCRIBE_STRUCT(Requeued, (), (task, duplicate))

// An ending that nobody has acknowledged. A missed deadline is listed as one whose state is running, and a
// quarantined file as one whose state is unknown.
struct OpenEnding {
  Attempt attempt{};
  TaskState state{};
  std::string reason;
  std::optional<std::string> report;
  Position position{};
  Time time;
  Pickup pickup{};
  std::optional<std::string> wake;  // The newest wake that carried it.
  std::uint32_t failures = 0;       // Of that wake.
  std::optional<Time> retry_at;     // No sooner. `Summary::retry_at` may be later.
  CallbackContext callback_context = CallbackContext::kUnresolved;
  bool from_file = false;
  std::optional<std::string> machine;  // In a fleet, where it ended. Its report's path is that machine's.
  // A machine that may have sent its wake already. The wake waits until more of that machine's log arrives.
  std::optional<std::string> awaits;
};
BOOST_DESCRIBE_STRUCT(OpenEnding, (),
                      (attempt, state, reason, report, position, time, pickup, wake, failures, retry_at,
                       callback_context, from_file, machine, awaits))

// An attempt that has a process and no ending, though a later one has started.
struct EarlierAttempt {
  Attempt attempt{};
  Position position{};  // This and the time are those of its start.
  Time time;
  std::vector<std::int32_t> pids;
  std::optional<std::string> machine;
};
BOOST_DESCRIBE_STRUCT(EarlierAttempt, (), (attempt, position, time, pids, machine))

struct Status {
  std::string task;
  Attempt attempt{};
  TaskState state{};
  std::string reason;
  Position position{};  // Of the event that set the state.
  Pickup pickup{};
  Time time;                     // When the state was set.
  std::vector<OpenEnding> open;  // Oldest first.
  std::string team;
  std::optional<CallbackContext> callback_context;  // Of the ending that set the state.
  std::optional<Time> deadline;  // This and the pids are those of an attempt that is running.
  std::vector<std::int32_t> pids;
  std::optional<std::string> machine;  // In a fleet, where the state was set. The pids are that machine's.
  std::uint64_t open_count = 0;        // More than `open` lists, if the query has `endings`.
  std::vector<EarlierAttempt> earlier;
};
BOOST_DESCRIBE_STRUCT(Status, (),
                      (task, attempt, state, reason, position, pickup, time, open, team, callback_context,
                       deadline, pids, machine, open_count, earlier))

struct StatusQuery {
  std::vector<std::string> tasks;  // These, in this order and on one page. None means all, by name.
  bool inbox = false;              // Instead, those with an open ending: failures first, then oldest first.
  bool skip_adopted = false;       // Leave out of the inbox the tasks whose open endings are all adopted.
  std::optional<TaskState> state;  // A task with an earlier attempt that still runs counts as running too.
  std::string after;               // The `next` of the page before.
  std::uint32_t limit = 1000;
  std::optional<Position> as_of;  // Answer as the log stood then. It must not be past the head.
  // For a cost that does not grow with a task's open endings: list its oldest so many and its newest few.
  std::optional<std::uint32_t> endings;
};
BOOST_DESCRIBE_STRUCT(StatusQuery, (), (tasks, inbox, skip_adopted, state, after, limit, as_of, endings))

struct StatusPage {
  std::vector<Status> tasks;
  std::vector<std::string> missing;  // Named tasks that the log does not know.
  std::optional<std::string> next;   // Set if there may be more, even after an empty page.
  Position head{};                   // The page reflects the log through here.
};
BOOST_DESCRIBE_STRUCT(StatusPage, (), (tasks, missing, next, head))

struct PickupCount {
  Pickup pickup{};
  std::uint64_t endings = 0;
};
BOOST_DESCRIBE_STRUCT(PickupCount, (), (pickup, endings))

// A store's part in the sending of its fleet's wakes.
struct Role {
  std::string fleet;
  std::string machine;  // This store's. Empty if it never joined.
  Standing standing{};
  std::optional<std::string> sender;  // The machine that sends, if one does.
  std::string text;                   // The standing in words: a printable clause with no stop.
  std::vector<std::string> awaited;   // The `awaits` of the oldest endings that are owed a wake.
};
BOOST_DESCRIBE_STRUCT(Role, (), (fleet, machine, standing, sender, text, awaited))

// The size of the inbox. It costs the same however large that is.
struct Summary {
  std::uint64_t tasks = 0;
  std::uint64_t adopted = 0;      // Of those, the tasks whose open endings are all adopted.
  std::uint64_t unsent = 0;       // Endings that wait on a runner: owed, built or parked.
  std::vector<PickupCount> open;  // One for each open state.
  std::optional<Time> oldest;     // Of the first open ending to be recorded, leaving out adopted tasks.
  Position head{};
  std::optional<Role> role;      // In a fleet.
  std::optional<Time> retry_at;  // The end of the backoff that failed wakes share.
};
BOOST_DESCRIBE_STRUCT(Summary, (), (tasks, adopted, unsent, open, oldest, head, role, retry_at))

// An ending as a sender gets it.
struct WakeEnding {
  std::string task;
  Attempt attempt{};
  TaskState state{};
  std::string reason;
  std::optional<std::string> report;
  Position position{};
  CallbackContext callback_context = CallbackContext::kUnresolved;
  std::optional<std::string> machine;  // In a fleet, where it ended.
};
BOOST_DESCRIBE_STRUCT(WakeEnding, (),
                      (task, attempt, state, reason, report, position, callback_context, machine))

struct Wake {
  std::string id;  // Empty in an agenda, unless this retries one wake whole.
  bool reminder = false;
  std::uint32_t failures = 0;      // The tries in a row that have failed before it. They set its backoff.
  std::vector<std::string> tasks;  // Each once.
  std::vector<WakeEnding> endings;
  std::vector<std::string> replaces;  // The failed wakes whose endings it takes over.
  std::uint32_t chain = 0;            // The least `Start::chain` of its endings' attempts.
};
BOOST_DESCRIBE_STRUCT(Wake, (), (id, reminder, failures, tasks, endings, replaces, chain))

// The runner's limits, which the owner applies.
struct WakePolicy {
  std::uint32_t batch = 20;           // Tasks in a wake.
  std::uint32_t max = 200;            // Tasks in a pass.
  std::uint32_t wakes_per_hour = 60;  // 0 means no limit.
  Duration remind = 1h;               // 0 means never.
  std::string executor;               // The task that the runner is working on, for which it must not wake.
};
BOOST_DESCRIBE_STRUCT(WakePolicy, (), (batch, max, wakes_per_hour, remind, executor))

// A task that is due, and whose wake this store must not send now.
struct Withheld {
  std::string task;
  std::optional<std::string> awaits;  // As in `OpenEnding`. None if this store is not the sender.
};
BOOST_DESCRIBE_STRUCT(Withheld, (), (task, awaits))

// What a pass has to do. Its wakes list their tasks, but not yet their endings.
struct DueWakes {
  std::vector<Wake> in_flight;  // This store's intents with no outcome.
  std::vector<Wake> due;
  std::vector<std::string> capped;  // Tasks that are due, but past the hourly cap.
  bool executor_is_due = false;
  std::optional<Time> next;  // When time alone next makes something due.
  Position head{};
  std::optional<Role> role;  // In a fleet.
  std::vector<Withheld> withheld;
  bool backed_off = false;  // Failed wakes are held back, so a wake that goes out may make more due.
};
BOOST_DESCRIBE_STRUCT(DueWakes, (),
                      (in_flight, due, capped, executor_is_due, next, head, role, withheld, backed_off))

struct BeginWake {
  std::string id;
  Wake wake;  // From an agenda.
  WakePolicy policy;
};
BOOST_DESCRIBE_STRUCT(BeginWake, (), (id, wake, policy))

struct WakeReport {
  std::string id;
  std::string wake;
  Outcome outcome = Outcome::kUncertain;
  std::string detail;   // In donelog's own words: a sender's output may hold secrets.
  std::string receipt;  // The sender's id for what it scheduled, if it has one.
  Duration retry_in{};  // After a failure.
  bool parked = false;
};
BOOST_DESCRIBE_STRUCT(WakeReport, (), (id, wake, outcome, detail, receipt, retry_in, parked))

// Each call reflects every record that was acknowledged before it began, and each write is atomic and synced.
// Any call may throw kInvalid (nothing was written), kUnavailable or kDamaged.
class Tasks {
 public:
  virtual ~Tasks() = default;

  // Opens the task's next attempt.
  virtual Running start(const Start& start) = 0;

  // Throws kNotFound if the attempt was not started. If it has ended, or has the process, nothing is
  // recorded.
  virtual Running attach(const Attach& attach) = 0;

  // Ends the attempt, unless it has an ending: then it records nothing, and the answer is a duplicate.
  virtual Finished exited(const Exited& exited) = 0;

  // An answer for each file.
  virtual std::vector<Ingested> ingest(const Ingest& ingest) = 0;

  // Records a result and its ending. Unless it repeats the attempt's latest ending, it opens a debt.
  virtual Finished finish(const Finish& finish) = 0;

  // Clears debts. Throws kNotFound for an unknown task or wake, and kConflict for a task that is named with
  // no position and has several open endings.
  virtual std::vector<Acknowledged> acknowledge(const Acknowledge& acknowledge) = 0;

  // Makes each task's open endings owed again, at once. Throws kNotFound if a task has none, and kConflict
  // while a runner may be sending for it.
  virtual std::vector<Requeued> requeue(const Requeue& requeue) = 0;

  virtual StatusPage query(const StatusQuery& query) = 0;
  virtual Summary summary() = 0;
  // The task's last 1,000 steps, oldest first.
  virtual std::vector<HistoryLine> history(const std::string& task) = 0;

  // Writes nothing.
  virtual DueWakes due(const WakePolicy& policy) = 0;

  // Records the intent to send a wake, for those of its endings that are still due, and returns it whole.
  // If none is, the hourly cap is reached or the store is not its fleet's sender, it records nothing and the
  // result has no tasks. Only the holder of the pickup lock may call this or `report`.
  virtual Wake claim(const BeginWake& claim) = 0;

  // Records what became of a claimed wake. It never reopens an ending that was acknowledged meanwhile.
  virtual void report(const WakeReport& report) = 0;
};

}  // namespace donelog
