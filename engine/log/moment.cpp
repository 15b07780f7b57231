#include "engine/log/moment.h"

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace donelog {
namespace {

Moment moment_of(Log& log, Query one_record) {
  one_record.corrected = true;
  one_record.archive = ArchiveUse::kNone;
  Moment moment;
  for_each_record(log, one_record,
                  [&](const Record& record) { moment = {record.position(), record.recorded()}; });
  return moment;
}

}  // namespace

Moment moment_at(Log& log, Time time) {
  return moment_of(log, {.until = time, .last = 1});
}

Moment moment_at(Log& log, Position position) {
  if (const Position head = log.head(); position > head) {
    throw Error(
        Code::kInvalid,
        fmt::format("position {} is past the log's head, which is {}", number(position), number(head)),
        "A bare number is a position. Write a date with dashes, as in 2026-07-03.");
  }
  return moment_of(log, {.from = position, .to = position});
}

Time corrected_time(Log& log, Position position, Time time, Time now) {
  return time <= now + 24h ? time : moment_at(log, position).recorded;
}

Time time_to_print(Time own, Time committed) {
  return own <= committed && own >= std::chrono::floor<std::chrono::seconds>(committed) ? own : committed;
}

Time last_instant_of(std::string_view text, Time time) {
  constexpr std::size_t kLongestDate = 10;
  text = trim(text);
  const std::size_t point = text.find_last_of(".,");
  Duration unit = 1s;
  // A point may also divide the parts of a date.
  if (point != std::string_view::npos && (point > kLongestDate || text.find(':') < point)) {
    for (const char c : text.substr(point + 1)) {
      if (c < '0' || c > '9' || unit == Duration(1)) break;
      unit /= 10;
    }
  }
  return time + unit - Duration(1);
}

Time parse_until(std::string_view text, Time now) {
  const Time time = parse_time(text, now);
  const bool is_relative = text.find(':') == std::string_view::npos && !parse_date_time(text, Zone::kUtc);
  return is_relative ? time : last_instant_of(text, time);
}

}  // namespace donelog
