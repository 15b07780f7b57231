#pragma once

#include "engine/log/log.h"

namespace donelog {

// A point in a log's past: all that it knew then is in the records through `position`.
struct Moment {
  Position position{};  // 0 is before the first record.
  Time recorded;        // When that record was committed.
};
BOOST_DESCRIBE_STRUCT(Moment, (), (position, recorded))

// The newest record that was recorded at or before `time`.
Moment moment_at(Log& log, Time time);
// Throws kInvalid if `position` is past the head.
Moment moment_at(Log& log, Position position);

// A time that a record carries, or that of its commit if the clock was days ahead then. A smaller lead stays,
// so that stores whose clocks differ a little show the same.
Time corrected_time(Log& log, Position position, Time time, Time now);

// The time to print for an event, so that the moment at that time includes it: its own if it was committed
// within that second, and else that of the commit.
Time time_to_print(Time own, Time committed);

// A written time stands for all of its second, or of its last digit after that. So as an upper bound it takes
// in whatever was printed with that time. `time` is what `text` was parsed as.
Time last_instant_of(std::string_view text, Time time);
// `parse_time`, for an upper bound.
Time parse_until(std::string_view text, Time now);

}  // namespace donelog
