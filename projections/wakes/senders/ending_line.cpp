#include "projections/wakes/senders/ending_line.h"

#include <fmt/core.h>

#include "engine/base/unicode.h"

namespace donelog {

std::string ending_line(const WakeEnding& ending, std::size_t reason_characters) {
  constexpr std::size_t kReportCharacters = 300;  // A path is of no use once it is cut.

  std::string line = fmt::format("- {}@{} {}", printable(ending.task), number(ending.position),
                                 is_overdue(ending) ? "overdue" : name_of(ending.state));
  if (number(ending.attempt) > 1) line += fmt::format(", attempt {}", number(ending.attempt));
  if (ending.machine) line += ", on " + in_quotes(*ending.machine);
  const bool has_text = reason_characters > 0;
  if (has_text && !ending.reason.empty()) line += ", reason " + in_quotes(ending.reason, reason_characters);
  if (has_text && ending.report) line += ", report " + in_quotes(*ending.report, kReportCharacters);
  if (!is_overdue(ending) && ending.callback_context == CallbackContext::kUnresolved)
    line += ", callback unresolved";
  return line;
}

}  // namespace donelog
