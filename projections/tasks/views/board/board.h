#pragma once

// An index in memory from which tasks are filtered, ordered and drawn, as they stood at any position.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/log/log.h"
#include "projections/tasks/model/vocabulary.h"

namespace donelog {

class Secrets;

enum class MarkKind : std::uint8_t {
  kStarted,
  kEnded,
  kOverdue,
  kQuarantined,
  kWakeSent,
  kWakeFailed,
  kWakeUncertain,
  kAcked,
};

constexpr auto names_of(MarkKind /*unused*/) {
  return std::to_array<std::string_view>(
      {"started", "ended", "overdue", "quarantined", "wake_sent", "wake_failed", "wake_uncertain", "acked"});
}

// A point on a task's timeline.
struct TimelineMark {
  MarkKind kind{};
  Position position{};
  Time time;
  Attempt attempt{};  // 0 for a wake or an acknowledgement, which may concern several.
  TaskState state{};  // Of an ending.
};
BOOST_DESCRIBE_STRUCT(TimelineMark, (), (kind, position, time, attempt, state))

// The first three are in the inbox's order. In the others, the latest to start or end comes first.
enum class Scope {
  kInbox,
  kFailures,  // In the inbox for an ending other than done.
  kStuck,     // In the inbox as parked, uncertain or quarantined.
  kRunning,
  kAll,
};

constexpr auto names_of(Scope /*unused*/) {
  return std::to_array<std::string_view>({"inbox", "failures", "stuck", "running", "all"});
}

struct BoardQuery {
  Scope scope = Scope::kInbox;
  std::optional<TaskState> state;  // The task's, or in the inbox also that of an open ending.
  std::string team;
  // Each word must be in the task's id, its team or the start of a reason, in any case or normal form.
  std::string text;
  Position as_of = kLastPosition;
  std::uint64_t offset = 0;  // Past the end, it gives the last page.
  std::uint64_t limit = 50;
};

// The tasks in each scope, whatever the other filters.
struct BoardTotals {
  std::uint64_t inbox = 0;
  std::uint64_t failures = 0;
  std::uint64_t stuck = 0;
  std::uint64_t running = 0;
  std::uint64_t all = 0;
};
BOOST_DESCRIBE_STRUCT(BoardTotals, (), (inbox, failures, stuck, running, all))

struct BoardRow {
  std::string task;
  std::vector<TimelineMark> marks;  // The newest 100, oldest first.
};

struct BoardPage {
  std::vector<BoardRow> rows;
  std::uint64_t offset = 0;
  std::uint64_t matches = 0;
  BoardTotals totals;
  std::vector<std::string> teams;  // The first 200 to appear, by name.
};

// It serves one thread at a time.
class Board {
 public:
  Board();
  ~Board();

  // The records that `add` needs.
  static Filter filter();
  // Takes records in the log's order. Text is kept without `secrets`, and only until it is redacted.
  void add(const Record& record, const Secrets& secrets);

  // One pass over a few bytes for each task. It reads no record.
  BoardPage find(const BoardQuery& query) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace donelog
