#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "engine/base/enums.h"
#include "engine/log/event.h"

namespace donelog {

struct Filter;

enum class Attempt : std::uint32_t {};  // A task's first attempt is 1.

enum class TaskState { kRunning, kDone, kFailed, kBlocked, kEscalated, kDied, kUnknown };

constexpr auto names_of(TaskState /*unused*/) {
  return std::to_array<std::string_view>(
      {"running", "done", "failed", "blocked", "escalated", "died", "unknown"});
}

// How far an ending has come on its way to the collector.
enum class Pickup {
  kOwed,         // A wake is due, now or after a backoff.
  kBuilt,        // A runner has claimed it, and has not said what happened.
  kSent,         // The sender took it.
  kUncertain,    // It may or may not have gone out, so it is not sent again unasked.
  kParked,       // The sender failed past the retry limit. It is still tried, slowly.
  kPending,      // It awaits its proof.
  kQuarantined,  // It came from a file that cannot be trusted.
  kAdopted,      // History with no sign of handling.
  kHeld,         // It needs the collector, but was not to wake it.
  kAcked,        // Closed by an acknowledgement.
  kNone,         // It never needed the collector.
};

constexpr auto names_of(Pickup /*unused*/) {
  return std::to_array<std::string_view>({"owed", "built", "sent", "uncertain", "parked", "pending",
                                          "quarantined", "adopted", "held", "acked", "none"});
}

constexpr bool is_open(Pickup pickup) {
  return pickup != Pickup::kAcked && pickup != Pickup::kNone;
}

// How the dispatch that a task came from was identified. It never blocks a wake.
enum class CallbackContext { kDispatched, kFallback, kUnresolved };

constexpr auto names_of(CallbackContext /*unused*/) {
  return std::to_array<std::string_view>(
      {"dispatched_marker", "fallback_schedule_id", "unresolved_fail_closed"});
}

// What became of one try at sending a wake.
enum class Outcome { kSent, kFailed, kUncertain };

constexpr auto names_of(Outcome /*unused*/) {
  return std::to_array<std::string_view>({"sent", "failed", "uncertain"});
}

// Whether a store that knows of a fleet sends the wakes, or why not.
enum class Standing {
  kSender,
  kStandby,    // Another machine sends.
  kUnchosen,   // No sender has been chosen.
  kPending,    // A choice has been made, and has yet to take effect.
  kContested,  // Rival choices have been made. Nobody sends until one is forced.
  kOutside,    // It has not joined, or not since it was restored.
};

constexpr auto names_of(Standing /*unused*/) {
  return std::to_array<std::string_view>(
      {"sender", "standby", "unchosen", "pending", "contested", "outside"});
}

// The longest backoff, and the pace at which a parked wake is still tried. A retry that seems to be put off
// for longer shows that the clock has stepped back.
inline constexpr Duration kLongestRetryDelay = 10min;

inline constexpr std::size_t kMaxTaskBytes = 200;

bool is_task_id(std::string_view text);
// Throws kInvalid, naming the cause, unless `task` can be a task's id.
void check_task_id(std::string_view task);

// Any state, in any letter case; `success` means done. Throws kInvalid.
TaskState parse_state(std::string_view text);
// The same, for the four states that an executor may report.
TaskState parse_ending(std::string_view text);

// Matches every task event, and perhaps other people's events with similar types.
Filter task_events();
// The same, and the events that say who is in the fleet and who sends.
Filter task_and_fleet_events();
// Matches the events that end an attempt.
Filter ending_events();

// Throws kInvalid if `event` has a source or a type that only donelog may write.
void refuse_reserved(const Event& event);

}  // namespace donelog
