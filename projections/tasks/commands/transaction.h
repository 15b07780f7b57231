#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/log/local_log.h"
#include "projections/fleet/membership/fleet_state.h"
#include "projections/secrets/key_watch.h"
#include "projections/tasks/commands/attempt_folder.h"
#include "projections/tasks/commands/writer_identity.h"
#include "projections/tasks/views/backlog.h"
#include "projections/tasks/views/task_table.h"

namespace donelog {

// Where the owner finds what is not in the log. A service without it keeps no output and hears no beat.
struct StoreFiles {
  std::string store;
  KeyWatch& keys;
  std::function<bool()> is_copy = [] { return false; };
};

// The load-decide-append loop for one request, which may touch several tasks. `TaskService` lets one decide
// at a time.
//
// A request has an `id`, which its client draws at random. Its events have the ids ID.1, ID.2 and so on, so
// the log itself remembers whether it has been carried out: a repeat takes effect once, and gets the same
// reply.
class Transaction {
 public:
  // Does what `Log::append` does.
  using Append = std::function<std::vector<Receipt>(std::span<const Event>)>;

  // An empty `id` is drawn at random.
  Transaction(LocalLog& log, Append append, const State& state, const WriterIdentity& identity,
              std::string id, Time now, const StoreFiles* files);

  const std::string& id() const { return id_; }
  LocalLog& log() const { return log_; }
  const TaskTable& table() const { return table_; }
  const FleetState& fleet() const;
  const WriterIdentity& identity() const { return identity_; }
  const std::string& writer() const { return identity_.writer(); }
  Time now() const { return now_; }
  std::optional<AttemptFolder> folder_of(const std::string& task, Attempt attempt) const;

  // Unless the request was carried out before, calls `decide`, and appends atomically what that adds.
  // Either way, returns the request's facts.
  const std::vector<Fact>& run(const std::function<void()>& decide);

  // The same for a request whose one fact, if it has any, is about the fleet.
  void run_in_fleet(const std::function<std::optional<FleetFact>()>& decide);

  // The task, with all that has been added.
  const Task& task(const std::string& id);
  // The same, or throws kNotFound.
  const Task& known_task(const std::string& id);
  // A copy of the task with some of its backlog, which is a `Selection` or a list of endings.
  template <class Endings>
  Task task(const std::string& id, const Endings& endings) {
    return with_backlog(*backlogs_, task(id), endings);
  }
  // The last output of the ending that is added next, in place of any that the store has kept.
  void bring(const std::optional<LastOutput>& output);
  // An ending gets its team, group, duration and last output here, by whichever road it comes.
  void add(const std::string& task, Change change);
  void add(const std::string& task, std::vector<Change> changes);

  // The error for a request whose id was used by a different request before.
  Error reused() const;

 private:
  bool recall();
  void complete(const std::string& task_id, Ended& ended, Time time);
  void add_fact(const std::string& task_id, Change change);

  LocalLog& log_;
  Append append_;
  const State& state_;
  const WriterIdentity& identity_;
  TaskTable table_;
  mutable std::optional<FleetState> fleet_;
  std::string id_;
  Time now_;
  const StoreFiles* files_;
  std::map<std::string, Task> tasks_;
  ScratchState backlogs_{&state_};  // With all that has been added.
  std::optional<LastOutput> output_;
  std::vector<Fact> facts_;
};

}  // namespace donelog
