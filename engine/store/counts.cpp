#include "engine/store/counts.h"

#include <algorithm>

#include "engine/json/codec.h"
#include "engine/store/matches.h"

namespace donelog::store {
namespace {

constexpr std::size_t kMostFilters = 1024;
constexpr std::size_t kMostMarks = 64;  // For each.

using Ranks = std::map<Position, std::int64_t>;

std::uint64_t distance(Position a, Position b) {
  return number(std::max(a, b)) - number(std::min(a, b));
}

Ranks::value_type nearest(const Ranks& ranks, Position position) {
  return *std::ranges::min_element(ranks, {},
                                   [&](const auto& mark) { return distance(mark.first, position); });
}

// The mark that is closest to the one before it saves the least.
void drop_a_mark(Ranks& ranks) {
  auto least = std::next(ranks.begin());
  const auto gap = [](Ranks::iterator mark) { return distance(std::prev(mark)->first, mark->first); };
  for (auto mark = least; std::next(mark) != ranks.end(); ++mark) {
    if (gap(mark) < gap(least)) least = mark;
  }
  ranks.erase(least);
}

}  // namespace

std::uint64_t Counts::after(const Contents& contents, const Filter& filter, Position position) {
  const Position head = contents.head;
  if (position >= head) return 0;
  const auto between = [&](Position a, Position b) {
    return static_cast<std::int64_t>(count_matches(contents, filter, {std::min(a, b) + 1, std::max(a, b)}));
  };
  // Streams are too many to remember, and each has a list of its own.
  if (!filter.stream.empty()) return static_cast<std::uint64_t>(between(position, head));

  const std::shared_ptr<Marks> marks = marks_of(filter);
  const std::scoped_lock lock(marks->mutex);
  Ranks& ranks = marks->ranks;
  if (ranks.empty()) ranks[position] = 0;
  if (distance(nearest(ranks, position).first, position) > distance(position, head))
    return static_cast<std::uint64_t>(between(position, head));
  const auto rank_of = [&](Position at) {
    const auto [mark, rank] = nearest(ranks, at);
    const std::int64_t found = mark < at ? rank + between(mark, at) : rank - between(at, mark);
    ranks[at] = found;
    if (ranks.size() > kMostMarks) drop_a_mark(ranks);
    return found;
  };
  const std::int64_t before = rank_of(position);
  // During a redaction, the two may be from either side of it.
  return static_cast<std::uint64_t>(std::max<std::int64_t>(rank_of(head) - before, 0));
}

void Counts::forget() {
  const std::scoped_lock lock(mutex_);
  by_filter_.clear();
}

std::shared_ptr<Counts::Marks> Counts::marks_of(const Filter& filter) {
  const std::string key = json::encode(filter, json::Empty::kOmit);
  const std::scoped_lock lock(mutex_);
  if (by_filter_.size() >= kMostFilters && !by_filter_.contains(key)) by_filter_.erase(by_filter_.begin());
  std::shared_ptr<Marks>& marks = by_filter_[key];
  if (!marks) marks = std::make_shared<Marks>();
  return marks;
}

}  // namespace donelog::store
