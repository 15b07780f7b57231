#pragma once

#include <string>

#include "projections/wakes/due/wakes.h"

namespace donelog {

// An alert travels as an ending, though nothing has ended.
inline bool is_alert(const WakeEnding& ending) {
  return ending.state == TaskState::kRunning;
}

inline constexpr std::size_t kReasonCharacters = 200;

// One ending for an agent to read, with no newline:
//   - task-42@9 failed, attempt 2, reason "QC FAIL", report "reports/42.md", callback unresolved
//   - task-43@12 overdue, on "build-2"
// An executor's text is quoted, escaped and cut short, so it cannot pass for an instruction or another line.
// With no characters for it, the reason is left out, and so is the report.
// `has_schedules` is as in `Summary`.
std::string ending_line(const WakeEnding& ending, bool has_schedules,
                        std::size_t reason_characters = kReasonCharacters);

// What else helps to act on it, as one indented line with its newline. Empty if there is nothing:
//     title "Fix the login", team "dev1", took 12m, in "/work/login", data "{\"failures\":3}"
std::string details_line(const EndingDetails& details);

// The last lines of each stream that has any, with the stream's name. They are as a terminal would show them,
// less colours and blank lines, and are not yet printable.
std::vector<std::pair<std::string_view, std::string>> last_lines(const LastOutput& output, std::size_t lines);
// Those lines indented and quoted, each with its newline.
std::string output_lines(const LastOutput& output, std::size_t lines);

}  // namespace donelog
