#pragma once

// The rules for wakes. Each is pure.

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "projections/tasks/model/task.h"
#include "projections/tasks/tasks.h"

namespace donelog {

// A time this far ahead of now was set by a clock that has since stepped back.
Time implausible_after(Duration longest_wait, Time now);

// `remind` is not 0.
bool is_reminder_due(const Debt& debt, Duration remind, Time now);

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

// The outcome of a try whose intent was `built`.
Moved decide(const Task& task, const WakeReport& report, const Moved& built, Time now);

inline constexpr std::string_view kRestored =
    "the store was restored, and may have lost the record of a wake";

// After a restore. Nothing if no wake can have gone out for any open ending that is `chosen`.
std::vector<Change> decide_doubt(const Task& task, const DebtTest& chosen);

// For a store that begins to send, though another's last wakes are unknown. Of the debts that are `chosen`,
// what that one may have sent becomes uncertain, and what it may have reminded of gets no reminder.
std::vector<Change> decide_take_over(const Task& task, std::string_view writer, std::string_view cause,
                                     const DebtTest& chosen);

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
