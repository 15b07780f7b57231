#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/base/enums.h"
#include "engine/log/event.h"
#include "projections/secrets/unmasked.h"

namespace donelog {

struct Filter;

// In a request or a reply, the id of a task. Masking leaves it as it is, since a masked id is another task's.
using TaskId = Unmasked;

enum class Attempt : std::uint32_t {};  // A task's first attempt is 1.

enum class TaskState {
  kRunning,
  kDone,
  kFailed,
  kBlocked,
  kEscalated,
  kDied,
  kUnknown,
  kCancelled,
  kExpected
};

constexpr auto names_of(TaskState /*unused*/) {
  return std::to_array<std::string_view>(
      {"running", "done", "failed", "blocked", "escalated", "died", "unknown", "cancelled", "expected"});
}

constexpr bool has_ended(TaskState state) {
  return state != TaskState::kRunning && state != TaskState::kExpected;
}

// What was expected of an attempt and did not happen in time, or why its agent waits. It is owed like an
// ending whose state is running.
enum class Alert { kOverdue, kIdle, kNotStarted, kTurnEnded, kQuestion, kApiError };
constexpr auto names_of(Alert /*unused*/) {
  return std::to_array<std::string_view>(
      {"overdue", "idle", "not_started", "turn_ended", "question", "api_error"});
}

constexpr bool is_of_waiting_agent(std::optional<Alert> alert) {
  return alert >= Alert::kTurnEnded;
}

// The word for an open ending: its alert, or else its state.
inline std::string_view label_of(TaskState state, std::optional<Alert> alert) {
  return state == TaskState::kRunning ? name_of(alert.value_or(Alert::kOverdue)) : name_of(state);
}

// The collector of the settings' [pickup] section, which gets the endings that no other claims.
inline constexpr std::string_view kDefaultCollector = "pickup";

// Whether `team` is one of `teams`, in any letter case.
bool is_among(std::string_view team, std::span<const std::string> teams);
// The same for a selection, where no teams means all.
inline bool is_selected(std::string_view team, std::span<const std::string> teams) {
  return teams.empty() || is_among(team, teams);
}

// How the dispatch that a task came from was identified. It never blocks a wake.
enum class CallbackContext { kDispatched, kFallback, kUnresolved };

constexpr auto names_of(CallbackContext /*unused*/) {
  return std::to_array<std::string_view>(
      {"dispatched_marker", "fallback_schedule_id", "unresolved_fail_closed"});
}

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

}  // namespace donelog
