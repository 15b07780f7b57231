#include "projections/wakes/due/share.h"

#include <algorithm>

namespace donelog {

std::optional<Duration> Share::wait_in(Queue queue, const Lane& lane) const {
  const auto at_once_if = [](bool is_ours) { return is_ours ? std::optional(Duration{}) : std::nullopt; };
  if (!lane.collector.empty()) return at_once_if(lane.collector == policy_.collector);
  const std::string_view own = collector_of(policy_.collectors, lane.team);
  if (queue == Queue::kAges) {
    if (lane.held || std::ranges::count(lane.escalated, policy_.collector) > 0) return std::nullopt;
    const auto delay = escalation_delay(policy_.collectors, lane.team, policy_.collector);
    if (!delay || lane.fan_out.empty()) return delay;
    // A success is not late while it may wait for the other members.
    return *delay + patience_of(std::ranges::find(policy_.collectors, own, &Collector::name)->remind);
  }
  if (own != policy_.collector) return std::nullopt;
  if (queue == Queue::kFanOuts) return patience_of(policy_.remind);
  if (queue == Queue::kReminders)
    return policy_.remind > Duration{} ? std::optional(policy_.remind) : std::nullopt;
  return Duration{};
}

std::optional<Duration> Share::wait_in(Queue queue, const EndingKind& kind) const {
  for (const auto& [its_queue, lane] : places_of(kind)) {
    if (const auto wait = its_queue == queue ? wait_in(queue, lane) : std::nullopt) return wait;
  }
  return std::nullopt;
}

QueueReader Share::read(const TaskTable& table, Queue queue) const {
  return table.queue(queue, [&](const Lane& lane) { return wait_in(queue, lane).has_value(); });
}

Selection Share::select(Queue queue, std::size_t limit) const {
  return {.groups = [this, queue](const EndingGroup& group) { return wait_in(queue, group).has_value(); },
          .limit = limit};
}

}  // namespace donelog
