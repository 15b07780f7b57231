#pragma once

#include <string>

#include "projections/wakes/due/wakes.h"

namespace donelog {

// A missed deadline travels as an ending, though nothing has ended.
inline bool is_overdue(const WakeEnding& ending) {
  return ending.state == TaskState::kRunning;
}

inline constexpr std::size_t kReasonCharacters = 200;

// One ending for an agent to read, with no newline:
//   - task-42@9 failed, attempt 2, reason "QC FAIL", report "reports/42.md", callback unresolved
//   - task-43@12 overdue, on "build-2"
// An executor's text is quoted, escaped and cut short, so it cannot pass for an instruction or another line.
// With no characters for it, the reason is left out, and so is the report.
std::string ending_line(const WakeEnding& ending, std::size_t reason_characters = kReasonCharacters);

}  // namespace donelog
