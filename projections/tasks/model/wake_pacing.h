#pragma once

// When a wake may go out: reminders, the backoff after a failure, and the hourly cap. Each rule is pure.

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "projections/tasks/model/debt.h"

namespace donelog {

// The longest backoff, and the pace at which a parked wake is still tried. A retry that seems to be put off
// for longer shows that the clock has stepped back.
inline constexpr Duration kLongestRetryDelay = 10min;

// A time this far ahead of now was set by a clock that has since stepped back.
Time implausible_after(Duration longest_wait, Time now);

// Whether a wait that began at `since` is over, or began while the clock was ahead.
bool has_waited(Time since, Duration wait, Time now);

// A queue of retries since a try failed. They share it, so that a sender which is down gets one try at a time
// however many wakes wait.
struct Backoff {
  std::uint32_t failures = 0;  // In a row.
  Time retry_at;
  bool parked = false;
  std::uint64_t tasks = 0;  // In the queue.

  bool is_over(Time now) const {
    return retry_at <= now || retry_at > implausible_after(kLongestRetryDelay, now);
  }
};

// A queue has none if it is empty, or if a wake that went out has released it.
using Backoffs = std::map<Queue, Backoff>;

inline constexpr std::size_t kAllTasks = SIZE_MAX;

// How many tasks of a queue of retries may be tried now. Short of `kAllTasks`, they make one wake.
std::size_t room_for_retries(const Backoffs& backoffs, Queue queue, std::uint32_t batch, Time now);

// The hourly cap: a bucket of `per_hour` tokens that refills evenly.
class Bucket {
 public:
  // `per_hour` is not 0.
  std::uint64_t tokens(std::uint32_t per_hour, Time now) const;
  // When it will hold more tokens than it does now.
  Time next_token(std::uint32_t per_hour, Time now) const;

  void take(std::uint32_t per_hour, Time now);
  // A wake that failed cost nothing.
  void give_back();

  std::string encode() const;
  static Bucket decode(std::string_view text);

 private:
  std::uint64_t spent_at(std::uint32_t per_hour, Time now) const;

  std::uint64_t spent_ = 0;  // A token is an hour's microseconds, so each microsecond restores `per_hour`.
  Time at_;
};

}  // namespace donelog
