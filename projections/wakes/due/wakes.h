#pragma once

// The contract between a runner, which sends wakes, and the owner, which decides what is due.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "projections/fleet/membership/role.h"
#include "projections/tasks/model/debt.h"
#include "projections/tasks/model/vocabulary.h"
#include "projections/tasks/views/status.h"
#include "projections/wakes/due/collectors.h"

namespace donelog {

// An ending as a sender gets it.
struct WakeEnding : EndingDetails {
  TaskId task;
  Attempt attempt{};
  TaskState state{};
  std::string reason;
  std::optional<std::string> report;
  Position position{};
  CallbackContext callback_context = CallbackContext::kUnresolved;
  std::optional<std::string> machine;  // In a fleet, where it ended.
  std::optional<Alert> alert;
  bool reopened = false;
};
BOOST_DESCRIBE_STRUCT(WakeEnding, (),
                      (task, attempt, state, reason, report, position, callback_context, machine, team, title,
                       directory, duration, data, output, group, alert, reopened))

struct Wake {
  std::string id;  // Empty in `DueWakes`, unless this retries one wake whole.
  bool reminder = false;
  std::uint32_t failures = 0;  // The tries in a row that have failed before it. They set its backoff.
  std::vector<TaskId> tasks;   // Each once.
  std::vector<WakeEnding> endings;
  std::vector<std::string> replaces;  // The failed wakes whose endings it takes over.
  std::uint32_t chain = 0;            // The least `Start::chain` of its endings' attempts.
  std::string collector{kDefaultCollector};
  bool escalation = false;
  std::vector<std::string> groups;  // The fan-outs whose successes may go with it.
  bool has_schedules = false;       // As in `Summary`.

  Round round() const { return round_of(reminder, escalation); }
};
BOOST_DESCRIBE_STRUCT(Wake, (),
                      (id, reminder, failures, tasks, endings, replaces, chain, collector, escalation, groups,
                       has_schedules))

// One collector's limits, which the owner applies.
struct WakePolicy {
  std::uint32_t batch = 20;           // Tasks in a wake.
  std::uint32_t max = 200;            // Tasks in a pass.
  std::uint32_t wakes_per_hour = 60;  // 0 means no limit.
  Duration remind = 1h;               // 0 means never.
  TaskId executor;                    // The task that the runner is working on, for which it must not wake.
  std::string collector{kDefaultCollector};
  std::vector<Collector> collectors;  // All of them. None means that [pickup] gets everything.
  Duration gather{};                  // How long a new ending waits for others to share its wake.
  std::uint32_t in_flight = 0;        // Wakes that may await their acknowledgement at once. 0 means no limit.
};
BOOST_DESCRIBE_STRUCT(WakePolicy, (),
                      (batch, max, wakes_per_hour, remind, executor, collector, collectors, gather,
                       in_flight))

// A task that is due, and whose wake this store must not send now.
struct Withheld {
  TaskId task;
  std::optional<std::string> awaits;  // As in `OpenEnding`. None if this store is not the sender.
};
BOOST_DESCRIBE_STRUCT(Withheld, (), (task, awaits))

// Why a runner leaves an ending unsent.
enum class HoldCause { kSendingOff, kKeyMissing, kKeyRefused, kCapped, kGathering, kInFlight, kGroup, kBusy };
constexpr auto names_of(HoldCause /*unused*/) {
  return std::to_array<std::string_view>(
      {"sending_off", "key_missing", "key_refused", "capped", "gathering", "in_flight", "group", "busy"});
}

struct HeldTasks {
  HoldCause cause{};
  std::string detail;  // In donelog's own words.
  std::vector<TaskId> tasks;
};
BOOST_DESCRIBE_STRUCT(HeldTasks, (), (cause, detail, tasks))

struct Holds {
  std::string id;
  std::vector<HeldTasks> held;
};
BOOST_DESCRIBE_STRUCT(Holds, (), (id, held))

// What a pass has to do. Its wakes list their tasks, but not yet their endings.
struct DueWakes {
  std::vector<Wake> in_flight;  // This store's intents with no outcome, of every collector.
  std::vector<Wake> due;
  std::vector<TaskId> capped;  // Tasks that are due, but past the hourly cap.
  bool executor_is_due = false;
  std::optional<Time> next;  // When time alone next makes something due.
  Position head{};
  std::optional<Role> role;  // In a fleet.
  std::vector<Withheld> withheld;
  bool backed_off = false;      // Failed wakes are held back, so a wake that goes out may make more due.
  std::vector<HeldTasks> held;  // Those that wait for other endings, or for an acknowledgement.
};
BOOST_DESCRIBE_STRUCT(DueWakes, (),
                      (in_flight, due, capped, executor_is_due, next, head, role, withheld, backed_off, held))

struct BeginWake {
  std::string id;
  Wake wake;  // From `DueWakes`.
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
  bool to_person = false;  // Who need not acknowledge a success.
};
BOOST_DESCRIBE_STRUCT(WakeReport, (), (id, wake, outcome, detail, receipt, retry_in, parked, to_person))

// What a runner needs of the owner. Each call reflects every record that was acknowledged before it began.
// Any call may throw kInvalid (nothing was written), kUnavailable or kDamaged.
class Wakes {
 public:
  virtual ~Wakes() = default;

  // Writes nothing.
  virtual DueWakes due(const WakePolicy& policy) = 0;

  // Records the intent to send a wake, for those of its endings that are still due, and returns it whole.
  // If none is, the hourly cap is reached or another machine sends, it records nothing and the result has no
  // tasks. Only the holder of the collector's lock may call this or `report`.
  virtual Wake begin(const BeginWake& request) = 0;

  // Records what became of a wake that was begun. It never reopens an ending that was acknowledged meanwhile.
  virtual void report(const WakeReport& report) = 0;

  // Records why tasks were left unsent, unless that cause is on record since their newest ending.
  virtual void hold(const Holds& holds) = 0;
};

}  // namespace donelog
