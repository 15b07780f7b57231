#include "projections/tasks/views/stats.h"

#include <algorithm>
#include <numeric>

#include "projections/tasks/views/status.h"

namespace donelog {
namespace {

std::optional<Durations> summary_of(std::vector<Duration>& durations) {
  if (durations.empty()) return std::nullopt;
  std::ranges::sort(durations);
  const auto at = [&](std::size_t percent) {
    return to_seconds(durations[(durations.size() * percent - 1) / 100]);
  };
  const Duration total = std::accumulate(durations.begin(), durations.end(), Duration{});
  return Durations{durations.size(), to_seconds(total / std::ssize(durations)), at(50), at(95), at(100)};
}

}  // namespace

void Stats::add(const TaskActivity& activity) {
  constexpr std::size_t kDateBytes = std::string_view("2026-07-03").size();
  std::string key = by_ == StatsKey::kTeam ? activity.team : activity.task;
  if (by_ == StatsKey::kDay) key = format_local_time(activity.time).substr(0, kDateBytes);
  add(activity, std::move(key));
}

void Stats::add(const TaskActivity& activity, std::string key) {
  Sums& sums = sums_[std::move(key)];
  if (activity.begins) ++sums.attempts;
  if (activity.begins > Attempt{1}) ++sums.retries;
  if (activity.state) ++sums.endings.at(static_cast<std::size_t>(*activity.state));
  if (activity.duration) sums.durations.push_back(*activity.duration);
  std::vector<Duration>& waits = activity.wake.empty() ? sums.to_ack : sums.to_wake;
  waits.insert(waits.end(), activity.waits.begin(), activity.waits.end());
  const std::size_t wake = std::hash<std::string>()(activity.wake);
  if (!activity.wake.empty() && std::exchange(sums.last_wake, wake) != wake) ++sums.wakes;
}

void Stats::each_row(const std::function<void(const StatsRow&)>& visit) {
  using enum TaskState;
  for (auto& [key, sums] : sums_) {
    const auto& endings = sums.endings;
    const auto in = [&](TaskState state) { return endings.at(static_cast<std::size_t>(state)); };
    StatsRow row{key,
                 sums.attempts,
                 std::accumulate(endings.begin(), endings.end(), std::uint64_t{0}),
                 in(kDone),
                 in(kFailed),
                 in(kBlocked),
                 in(kEscalated),
                 in(kDied),
                 in(kCancelled),
                 in(kUnknown)};
    if (const std::uint64_t judged = row.endings - row.cancelled - row.unknown)
      row.failure_rate = static_cast<double>(judged - row.done) / static_cast<double>(judged);
    row.duration = summary_of(sums.durations);
    row.to_wake = summary_of(sums.to_wake);
    row.to_ack = summary_of(sums.to_ack);
    row.retries = sums.retries;
    row.wakes = sums.wakes;
    visit(row);
  }
}

}  // namespace donelog
