#pragma once

// What an audit finds. docs/guides/audit.md defines each figure and each exception.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/log/moment.h"
#include "projections/tasks/model/debt.h"
#include "projections/tasks/model/vocabulary.h"

namespace donelog {

struct AuditQuery {
  std::optional<Time> since;  // Both bounds are inclusive, and are times of `recorded`.
  std::optional<Time> until;
  std::optional<std::uint64_t> limit;  // On the exceptions of each kind that are listed. All are counted.
  std::vector<std::string> team;       // Only the endings of these teams, and their wakes. None means all.
};
BOOST_DESCRIBE_STRUCT(AuditQuery, (), (since, until, limit, team))

enum class ExceptionKind {
  kNeverWoken,
  kWokenAgain,
  kUncertain,
  kUnacknowledged,
  kQuarantined,
  kUnresolvedContext,
  kDoubleHandling,
};

constexpr auto names_of(ExceptionKind /*unused*/) {
  return std::to_array<std::string_view>({"never_woken", "woken_again", "uncertain", "unacknowledged",
                                          "quarantined", "unresolved_context", "double_handling"});
}

// Why a wake carried an ending.
enum class WakeCause : std::uint8_t { kFirst, kReminder, kRequeued, kUnexplained };

constexpr auto names_of(WakeCause /*unused*/) {
  return std::to_array<std::string_view>({"first", "reminder", "requeued", "unexplained"});
}

// A wake that went out with an ending, or may have.
struct WakeDelivery {
  std::string wake;
  Position position{};  // Of its outcome.
  Outcome outcome{};
  WakeCause why{};
  std::optional<std::string> machine;  // In a fleet, that sent it.
};
BOOST_DESCRIBE_STRUCT(WakeDelivery, (), (wake, position, outcome, why, machine))

struct AuditException {
  ExceptionKind kind{};
  std::string task;
  Position position{};  // Of the ending or the alert. For double handling, of the file's reading.
  bool open = false;
  Time time;
  std::optional<TaskState> state;  // This and the next two are not for double handling.
  std::optional<Pickup> pickup;
  std::vector<WakeDelivery> wakes;
  std::optional<std::string> file;  // That was quarantined, or shows the double handling.
  std::optional<Alert> alert;
};
BOOST_DESCRIBE_STRUCT(AuditException, (),
                      (kind, task, position, open, time, state, pickup, wakes, file, alert))

struct EndingCounts {
  std::uint64_t total = 0;
  std::uint64_t done = 0;
  std::uint64_t failed = 0;
  std::uint64_t blocked = 0;
  std::uint64_t escalated = 0;
  std::uint64_t died = 0;
  std::uint64_t unknown = 0;
  std::uint64_t adopted = 0;  // Of the total, in any state.
  std::uint64_t cancelled = 0;
};
BOOST_DESCRIBE_STRUCT(EndingCounts, (),
                      (total, done, failed, blocked, escalated, died, unknown, adopted, cancelled))

struct AlertCounts {
  std::uint64_t overdue = 0;
  std::uint64_t quarantined = 0;
  std::uint64_t idle = 0;
  std::uint64_t not_started = 0;
  std::uint64_t reopened = 0;
  std::uint64_t waiting = 0;  // An agent's finished turns, questions and API errors.
};
BOOST_DESCRIBE_STRUCT(AlertCounts, (), (overdue, quarantined, idle, not_started, reopened, waiting))

// A wake counts once, by its last try, however many tasks it carried.
struct WakeCounts {
  std::uint64_t total = 0;
  std::uint64_t sent = 0;
  std::uint64_t failed = 0;
  std::uint64_t uncertain = 0;
  std::uint64_t in_flight = 0;
  std::uint64_t reminders = 0;    // Of the total.
  std::uint64_t retries = 0;      // Tries that followed a failed one.
  std::uint64_t escalations = 0;  // Of the total.
};
BOOST_DESCRIBE_STRUCT(WakeCounts, (),
                      (total, sent, failed, uncertain, in_flight, reminders, retries, escalations))

// Percentiles are by nearest rank.
struct Delay {
  std::uint64_t endings = 0;
  std::uint64_t median_ms = 0;
  std::uint64_t p99_ms = 0;
  std::uint64_t worst_ms = 0;
  std::string worst_task;
  Position worst_position{};
};
BOOST_DESCRIBE_STRUCT(Delay, (), (endings, median_ms, p99_ms, worst_ms, worst_task, worst_position))

struct ExceptionCount {
  ExceptionKind kind{};
  std::uint64_t open = 0;
  std::uint64_t closed = 0;
};
BOOST_DESCRIBE_STRUCT(ExceptionCount, (), (kind, open, closed))

// All but the exceptions themselves, which may be too many to hold.
struct AuditReport {
  std::optional<Moment> first;  // The window's first record. None if it has no records.
  std::optional<Moment> last;
  std::uint64_t task_events = 0;
  EndingCounts endings;
  AlertCounts alerts;
  WakeCounts wakes;
  std::optional<Delay> delay_to_wake;  // None if no ending came so far.
  std::optional<Delay> delay_to_ack;
  std::vector<ExceptionCount> exception_counts;  // One for each kind, in order.
  std::uint64_t open = 0;                        // Exceptions of all kinds.
  bool has_schedules = false;                    // Some ending in the window had a callback context.
};
BOOST_DESCRIBE_STRUCT(AuditReport, (),
                      (first, last, task_events, endings, alerts, wakes, delay_to_wake, delay_to_ack,
                       exception_counts, open, has_schedules))

}  // namespace donelog
