#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "projections/tasks/views/activity.h"

namespace donelog {

enum class StatsKey { kTeam, kTask, kDay };
constexpr auto names_of(StatsKey /*unused*/) {
  return std::to_array<std::string_view>({"team", "task", "day"});
}

// In seconds. Percentiles are by nearest rank.
struct Durations {
  std::uint64_t endings = 0;
  double mean = 0;
  double median = 0;
  double p95 = 0;
  double max = 0;
};
BOOST_DESCRIBE_STRUCT(Durations, (), (endings, mean, median, p95, max))

struct StatsRow {
  std::string key;
  std::uint64_t attempts = 0;
  std::uint64_t endings = 0;
  std::uint64_t done = 0;
  std::uint64_t failed = 0;
  std::uint64_t blocked = 0;
  std::uint64_t escalated = 0;
  std::uint64_t died = 0;
  std::uint64_t cancelled = 0;
  std::uint64_t unknown = 0;
  std::optional<double> failure_rate;  // The share that is not done, of the endings that were not cancelled.
  std::optional<Durations> duration;   // Of the endings that had a start.
  std::uint64_t retries = 0;           // Attempts after a task's first.
  std::uint64_t wakes = 0;             // That went out, or may have.
  std::optional<Durations> to_wake;    // From an ending to its wake.
  std::optional<Durations> to_ack;     // From an ending to its acknowledgement.
};
BOOST_DESCRIBE_STRUCT(StatsRow, (),
                      (key, attempts, endings, done, failed, blocked, escalated, died, cancelled, unknown,
                       failure_rate, duration, retries, wakes, to_wake, to_ack))

// Sums up activity, which must come in order of time. Days are those of the local zone.
class Stats {
 public:
  explicit Stats(StatsKey by) : by_(by) {}

  void add(const TaskActivity& activity);
  // Under a key of the caller's own.
  void add(const TaskActivity& activity, std::string key);
  // In order of key.
  void each_row(const std::function<void(const StatsRow&)>& visit);

 private:
  struct Sums {
    std::array<std::uint32_t, names_of(TaskState{}).size()> endings{};
    std::uint32_t attempts = 0;
    std::uint32_t retries = 0;
    std::uint32_t wakes = 0;
    std::size_t last_wake = 0;  // The hash of its id.
    std::vector<Duration> durations;
    std::vector<Duration> to_wake;
    std::vector<Duration> to_ack;
  };

  StatsKey by_;
  std::map<std::string, Sums> sums_;
};

}  // namespace donelog
