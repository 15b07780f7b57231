#pragma once

#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "engine/store/store.h"
#include "projections/tasks/task_service.h"
#include "projections/wakes/due/wakes.h"

namespace donelog::simulation {

// A broken promise. It is no `Error`, so nothing in the product takes it for one of its own.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Throws a Violation that says `what` of `subject`, unless `holds`.
void require(bool holds, std::string_view what, std::string_view subject = {});
void require(bool holds, std::string_view what, Position position);

// What the world outside has asked, been told and seen. Each check throws a Violation, or kDamaged.
// It reads task events as JSON, and shares no rule with the product.
class Ledger {
 public:
  // An event, or the events of a request, may be in the log from now on. `secret` is in their payload.
  void offered(const std::string& id, const std::string& secret = {});
  // These events are in the log together or not at all.
  void offered_together(std::vector<std::string> ids) { batches_.push_back(std::move(ids)); }
  void acknowledged(const std::string& id, Position position);
  void erasure_acknowledged(Position position) { erased_.insert(position); }
  // The collector has asked to clear the task's endings through here.
  void collected(const std::string& task, Position through);
  void reached_collector(const Wake& wake);
  bool has_reached_collector(const std::string& wake) const;

  // Positions are dense, each acknowledged event is there once, what was read before has not changed, the
  // indexes find every event, and `verify` passes. If `remember`, later checks must find these records too.
  void check_log(Store& store, bool remember = true);
  // The rest go by the log as `check_log` last read it.

  // Each ending is in the inbox, or the collector has cleared it.
  void check_inbox(TaskService& tasks) const;
  // Each wake that reached the collector has its intent in the log, and each repeat a cause.
  void check_wakes() const;
  // Once all is done: an escalation was tried for each ending that is open.
  void check_escalated() const;
  // What the stubs once held.
  const std::set<std::string>& erased_secrets() const { return erased_secrets_; }
  // The plain events.
  const std::vector<Position>& notes() const { return notes_; }

 private:
  struct Intent {
    Position position{};
    bool reminder = false;
  };
  struct Ending {
    std::string task;
    Position position{};
    std::string team;
    bool is_acked = false;
    std::map<std::string, Intent> intents;  // The last under each wake's id.
    std::set<Position> requeues;
    std::set<std::string> escalations;  // The ids of their intents.
  };

  void read_task_event(const Record& record, const std::string& id);

  std::map<std::string, std::string> offered_;
  std::vector<std::vector<std::string>> batches_;
  std::map<std::string, Position> acknowledged_;
  std::set<Position> erased_;
  std::map<std::string, Position> collected_;
  std::map<Position, std::vector<Wake>> deliveries_;
  std::set<std::string> reached_;  // The ids of those wakes.
  std::vector<Hash> seen_;

  std::map<std::string, Ending> endings_;
  std::vector<Position> notes_;
  std::set<std::string> erased_secrets_;
};

}  // namespace donelog::simulation
