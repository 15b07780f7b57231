#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace donelog {

using Duration = std::chrono::microseconds;
using Time = std::chrono::sys_time<Duration>;
using namespace std::chrono_literals;

// The wall clock, which may step either way. Any thread may read it.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Time now() const = 0;
};

class SystemClock final : public Clock {
 public:
  Time now() const override;
};

// The kernel dates files by a clock that lags by up to a tick. This returns once a new file would be dated no
// earlier than the call.
void await_file_clock();

// 2026-07-03T01:02:03.456789Z. Every result has this width, so the texts sort as the times do.
std::string format_time(Time time);
// 2026-07-03 10:02:03, in the local zone.
std::string format_local_time(Time time);

// Strict RFC 3339. Digits past the microsecond are dropped.
std::optional<Time> parse_rfc3339(std::string_view text);

enum class Zone { kUtc, kLocal };

// A date, year first, as programs and people write it: `-`, `/` or `.` between its parts, then optionally a
// time with or without seconds, and a zone. With no zone it is in `assumed`.
std::optional<Time> parse_date_time(std::string_view text, Zone assumed);

// A time as typed: a date and time in the local zone, `14:05` today, `2h` for two hours ago, or `now`.
// Throws kInvalid.
Time parse_time(std::string_view text, Time now);

// `500ms`, `30s`, `10m`, `2h`, `1d`, or several in a row. Throws kInvalid.
Duration parse_duration(std::string_view text);
// The largest unit that holds the duration exactly, to the millisecond. `parse_duration` reads it back.
std::string format_duration(Duration duration);
// For people: `340ms`, `12s`, `5m`, `3h`, `2d`, rounded down.
std::string format_roughly(Duration duration);

}  // namespace donelog
