#include <fmt/core.h>

#include "cli/client/doctor/checks.h"
#include "engine/log/moment.h"

namespace donelog::cli {
namespace {

// A time service makes steps of this size as a matter of course.
constexpr Duration kHarmlessLead = 2s;
// The log keeps its lead until the clock catches up, so the finding must end by itself.
constexpr Duration kNewsFor = 24h;

Time recorded_at(Log& log, Position position) {
  return Record(line_at(log, position, ArchiveUse::kNone)).recorded();
}

Position first_recorded_after(Log& log, Position last, Time time) {
  Position first{1};
  while (first < last) {
    const Position middle = first + (number(last) - number(first)) / 2;
    if (recorded_at(log, middle) > time) {
      last = middle;
    } else {
      first = middle + 1;
    }
  }
  return first;
}

}  // namespace

void check_clock(Checkup& checkup) {
  Log& log = checkup.call().log(IfMissing::kRefuse);
  const Position head = log.head();
  const Time newest = head == Position{} ? Time{} : recorded_at(log, head);
  const Time now = SystemClock().now();
  if (newest <= now + kHarmlessLead) return checkup.pass("clock", "No record is dated after now.");

  const Moment first = moment_at(log, first_recorded_after(log, head, now));
  const std::string message = fmt::format(
      "The clock was once ahead, or is behind now: it reads {}, and from position {} on, `recorded` is up to "
      "{} "
      "later.",
      format_local_time(now), number(first.position), format_roughly(newest - now));
  if (now - first.recorded > kNewsFor)
    return checkup.pass("clock", message + " Answers go by the clock's own readings.");
  checkup.fail("clock", message,
               "If the clock is right now, so are the answers, and this finding ends a day after the first "
               "write since. "
               "Check it",
               "date");
}

}  // namespace donelog::cli
