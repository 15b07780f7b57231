#pragma once

// A task as the page draws it, in a list or in its panel.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/ui/page_request.h"

namespace donelog::ui {

enum class MarkKind {
  kStarted,
  kEnded,
  kAlert,
  kQuarantined,
  kWakeSent,
  kWakeFailed,
  kWakeUncertain,
  kAcked
};

constexpr auto names_of(MarkKind /*unused*/) {
  return std::to_array<std::string_view>(
      {"started", "ended", "alert", "quarantined", "wake_sent", "wake_failed", "wake_uncertain", "acked"});
}

// A point on a task's timeline.
struct TimelineMark {
  MarkKind kind{};
  Time time;
  Attempt attempt{};  // 0 for a wake or an acknowledgement, which may concern several.
  TaskState state{};  // Of an ending.
};
BOOST_DESCRIBE_STRUCT(TimelineMark, (), (kind, time, attempt, state))

// An ending, or the start of an attempt that has none.
struct Line {
  OpenEnding ending;  // Its `data` is a string, since a browser's parser would respell the numbers.
  bool is_open = false;
  bool is_selected = false;
  std::string wake_error;  // Why its latest wake failed, or may have.
};
BOOST_DESCRIBE_STRUCT(Line, (), (ending, is_open, is_selected, wake_error))

struct Row {
  Status status;                    // With no `open`, reason, data or output, which the lines have.
  std::vector<Line> lines;          // Oldest first.
  std::vector<Position> selected;   // The open endings that an action on the row takes, shown or not.
  std::vector<Position> failures;   // Those of them that are not done.
  std::uint64_t others = 0;         // Open endings that are neither shown nor selected.
  std::vector<TimelineMark> marks;  // The newest 100, oldest first.
};
BOOST_DESCRIBE_STRUCT(Row, (), (status, lines, selected, failures, others, marks))

// Each shows its worst and its newest open ending, with the start of their texts.
std::vector<Row> rows_of(PageRequest& request, std::span<const BoardRow> found, const When& when);
// The same for the first tasks of the inbox, without the board.
std::vector<Row> first_rows(PageRequest& request, std::uint32_t limit, const When& when);

// With each ending that `status` lists, and all of its text.
Row whole_row(PageRequest& request, const Status& status, const When& when);

}  // namespace donelog::ui
