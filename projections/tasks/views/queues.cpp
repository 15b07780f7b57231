#include "projections/tasks/views/queues.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/json/codec.h"

namespace donelog {
namespace {

constexpr std::size_t kPageEntries = 32;

std::string prefix_of(Queue queue) {
  return fmt::format("queue/{}/", number(queue));
}

// JSON holds no newline, whatever a team is called.
std::string prefix_of(Queue queue, const Lane& lane) {
  return prefix_of(queue) + json::encode(lane, json::Empty::kOmit) + '\n';
}

// `groups` are a task's in one lane.
std::string order_in(Queue queue, const std::vector<const EndingGroup*>& groups) {
  const auto least = [&](auto member) { return std::ranges::min(groups, {}, member)->*member; };
  const Position first = least(&EndingGroup::first);
  if (queue == Queue::kFanOuts || queue == Queue::kReminders || queue == Queue::kAges) {
    const Time since = least(queue == Queue::kAges ? &EndingGroup::time : &EndingGroup::since);
    return fmt::format("{}/{:020}", format_time(since), number(first));
  }
  const bool done =
      std::ranges::all_of(groups, [](const EndingGroup* g) { return g->state == TaskState::kDone; });
  return fmt::format(
      "{}/{:020}", number(done ? Urgency::kSuccesses : Urgency::kFailures),
      number(is_retry(queue) ? std::ranges::max(groups, {}, &EndingGroup::moved)->moved : first));
}

}  // namespace

std::vector<std::pair<Queue, Lane>> places_of(const EndingKind& kind) {
  std::vector<std::pair<Queue, Lane>> places;
  Lane lane{kind.team, kind.fan_out};
  if (kind.queue != Queue::kNone) places.emplace_back(kind.queue, lane);
  if (kind.pickup == Pickup::kAdopted) return places;
  if (kind.pickup == Pickup::kHeld) lane.held = true;
  for (const auto& [collector, queue] : kind.escalations) {
    lane.escalated.push_back(collector);
    if (queue != Queue::kNone && !lane.held) places.emplace_back(queue, Lane{.collector = collector});
  }
  places.emplace_back(Queue::kAges, std::move(lane));
  return places;
}

std::vector<std::string> queue_keys(std::span<const EndingGroup> open) {
  std::map<std::pair<Queue, Lane>, std::vector<const EndingGroup*>> places;
  for (const EndingGroup& group : open) {
    for (auto& place : places_of(group)) places[std::move(place)].push_back(&group);
  }
  std::vector<std::string> keys;
  keys.reserve(places.size());
  for (const auto& [place, groups] : places)
    keys.push_back(prefix_of(place.first, place.second) + order_in(place.first, groups));
  return keys;
}

void scan_merged(const State& state, std::span<const std::string> prefixes, std::string_view within,
                 std::string_view from, const EntrySink& sink) {
  const auto scan = [&](const std::string& prefix, std::string_view start, const EntrySink& to) {
    state.scan(
        prefix + std::string(within), prefix + std::string(std::max(start, within)),
        [&](std::string_view key, std::string_view value) { return to(key.substr(prefix.size()), value); });
  };
  if (prefixes.size() == 1) return scan(prefixes[0], from, sink);

  struct Entry {
    std::string value;
    bool ends_page = false;
  };
  std::map<std::pair<std::string, std::size_t>, Entry> ahead;  // By the rest of its key, and its prefix.
  const auto read_page = [&](std::size_t index, std::string_view start) {
    scan(prefixes[index], start,
         [&, left = kPageEntries](std::string_view rest, std::string_view value) mutable {
           ahead[{std::string(rest), index}] = {std::string(value), --left == 0};
           return left > 0;
         });
  };
  for (std::size_t index = 0; index < prefixes.size(); ++index) read_page(index, from);
  while (!ahead.empty()) {
    const auto next = ahead.extract(ahead.begin());
    const auto& [rest, index] = next.key();
    if (!sink(rest, next.mapped().value)) return;
    if (next.mapped().ends_page) read_page(index, rest + '\0');
  }
}

std::vector<std::string> names_under(const State& state, std::string_view prefix) {
  std::vector<std::string> names;
  for (std::size_t found = 0; found == names.size(); ++found) {
    const std::string from =
        names.empty() ? "" : fmt::format("{}{}\v", prefix, names.back());  // Past its newline.
    state.scan(prefix, from, [&](std::string_view key, std::string_view /*value*/) {
      key.remove_prefix(prefix.size());
      names.emplace_back(key.substr(0, key.find('\n')));
      return false;
    });
  }
  return names;
}

QueueReader::QueueReader(const State& state, Queue queue, const std::function<bool(const Lane&)>& wanted)
    : state_(state), queue_(queue) {
  for (const std::string& name : names_under(state, prefix_of(queue))) {
    auto lane = json::decode<Lane>(json::View(name));
    if (!wanted || wanted(lane)) lanes_.push_back(std::move(lane));
  }
}

std::vector<std::string> QueueReader::prefixes() const {
  std::vector<std::string> prefixes;
  prefixes.reserve(lanes_.size());
  for (const Lane& lane : lanes_) prefixes.push_back(prefix_of(queue_, lane));
  return prefixes;
}

void QueueReader::each_waiting(Urgency urgency,
                               const std::function<bool(Position, const std::string& task)>& visit) const {
  const std::string within = fmt::format("{}/", number(urgency));
  scan_merged(state_, prefixes(), within, {}, [&](std::string_view order, std::string_view task) {
    return visit(Position{parse_number(order.substr(within.size())).value_or(0)}, std::string(task));
  });
}

void QueueReader::each_since(Time from,
                             const std::function<bool(Time, const std::string& task)>& visit) const {
  const std::string start = from == Time{} ? "" : format_time(from);
  scan_merged(state_, prefixes(), {}, start, [&](std::string_view order, std::string_view task) {
    return visit(parse_rfc3339(order.substr(0, order.find('/'))).value_or(Time{}), std::string(task));
  });
}

}  // namespace donelog
