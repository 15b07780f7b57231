#pragma once

// What became of each ending and each wake. Task state forgets that, so an audit folds the facts again.

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "projections/tasks/model/fact.h"
#include "projections/tasks/views/audit/audit_report.h"

namespace donelog {

// One try at sending a wake, for all of its tasks.
struct WakeTry {
  std::string wake;
  bool reminder = false;
  const std::string* writer = nullptr;
  bool escalation = false;
  bool was_retried = false;
  std::optional<Outcome> outcome;
  Position position{};  // This and the time are those of the outcome.
  Time time;

  bool may_have_gone_out() const { return outcome && outcome != Outcome::kFailed; }
};

// An ending, or an alert that is owed like one.
struct Trail {
  struct OnTry {
    const WakeTry* on;
    WakeCause why;
  };

  std::string task;
  Position position{};  // 0 while it is known only from another store's facts about it.
  Time time;
  Time committed;
  Time acknowledged;         // If its pickup is acked.
  std::vector<OnTry> tries;  // Only the last may be on a try that failed.
  // The stamp of the fact that set the pickup.
  std::uint64_t term = 0;
  std::uint64_t clock = 0;
  const std::string* writer = nullptr;
  Pickup pickup = Pickup::kOwed;
  TaskState state{};
  Occasion occasion{};
  std::optional<Alert> alert;
  CallbackContext callback_context = CallbackContext::kUnresolved;
  bool is_history = false;
  bool is_requeued = false;  // Since its last ride.
  bool is_doubted = false;   // A restore or a take-over may have missed the record of a wake.
  bool wants_wake = false;   // It does, or did until it was acknowledged.
};

// A numbered marker, which a second watcher of the old system left.
struct SecondHandling {
  std::string task;
  Position position{};
  Time committed;
  const std::string* file = nullptr;
};

// Holds about 200 bytes for each ending, and none of their text.
class Trails {
 public:
  Trails() = default;
  Trails(const Trails&) = delete;

  // Facts come in the log's order, from any position on. Those about earlier endings are passed over.
  void add(const Fact& fact, Time committed);

  // In the log's order.
  const std::vector<const Trail*>& endings() const { return endings_; }
  const std::deque<WakeTry>& tries() const { return tries_; }
  const std::deque<SecondHandling>& second_handlings() const { return second_handlings_; }
  std::optional<std::string> quarantined_file(const Trail& trail) const;

 private:
  // Half of a Ref's SHA-256, which is a fraction of its size.
  using Key = std::array<std::uint64_t, 2>;
  struct KeyHash {
    std::size_t operator()(const Key& key) const noexcept { return key[0]; }
  };

  static Key key_of(const Ref& ref);
  Trail* cited(const Ref& ending, const Fact& by);
  void set_pickup(Trail& trail, Pickup pickup, const Fact& fact);
  const WakeTry& begin_try(const Fact& fact, const Moved& built);
  void end_try(const Fact& fact, const Moved& moved);

  void add(const Fact& fact, const Ended& ended);
  void add(const Fact& fact, const Moved& moved);
  void add(const Fact& fact, const ResultWritten& result);
  void add(const Fact& fact, const FileRead& file);
  void add(const Fact& /*fact*/, const Started& /*started*/) {}
  void add(const Fact& /*fact*/, const DeadlineMoved& /*moved*/) {}
  void add(const Fact& /*fact*/, const Attached& /*attached*/) {}
  void add(const Fact& /*fact*/, const HeldBack& /*held*/) {}

  Time committed_;  // Of the fact that is being added.
  std::unordered_map<Key, Trail, KeyHash> trails_;
  std::vector<const Trail*> endings_;
  std::deque<WakeTry> tries_;
  std::unordered_map<std::string, WakeTry*>
      unsettled_;  // The latest try of each wake that is not sent, by its id and source.
  std::deque<SecondHandling> second_handlings_;
  std::set<std::string> numbered_files_;
  std::map<Position, std::string> quarantined_files_;
  std::set<std::string> writers_;
};

}  // namespace donelog
