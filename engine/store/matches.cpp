#include "engine/store/matches.h"

#include <algorithm>
#include <cstdlib>

#include "engine/store/plan.h"

namespace donelog::store {
namespace {

using Kind = Selection::Kind;

// A position, negated in a descending walk, so that every walk goes upwards.
using Step = std::int64_t;
constexpr Step kEnd = INT64_MAX;

Step step_of(Position position, Order order) {
  return (order == Order::kAscending ? 1 : -1) * static_cast<Step>(number(position));
}

Position position_of(Step step) {
  return Position{static_cast<std::uint64_t>(std::abs(step))};
}

// Steps through a selection, in one direction.
class Walker {
 public:
  Walker(const Index& index, const Selection& selection, Order order, Step last)
      : index_(&index), selection_(&selection), order_(order), last_(last) {
    parts_.reserve(selection.parts.size());
    for (const Selection& part : selection.parts) {
      soonest_.push_back(parts_.size());
      parts_.emplace_back(index, part, order, last);
    }
  }

  // Its first step from `step` on, or kEnd. No call may ask for less than the one before.
  Step seek(Step step) {
    if (at_ >= step) return at_;
    if (step <= last_) {
      const Kind kind = selection_->kind;
      step = kind == Kind::kList    ? seek_in_list(step)
             : kind == Kind::kAllOf ? seek_in_all(step)
                                    : seek_in_any(step);
    }
    return at_ = step <= last_ ? step : kEnd;
  }

 private:
  Step seek_in_list(Step step) {
    if (steps_.empty() || steps_.back() < step) {
      steps_.clear();
      next_ = 0;
      for (const Position position : index_->run_from(selection_->list, position_of(step), order_).positions)
        steps_.push_back(step_of(position, order_));
      if (order_ == Order::kDescending) std::ranges::reverse(steps_);
    }
    while (next_ < steps_.size() && steps_[next_] < step) ++next_;
    return next_ < steps_.size() ? steps_[next_] : kEnd;
  }

  // Each part leaps to where the one before has landed, until all agree. The first parts tend to be the
  // shortest.
  Step seek_in_all(Step step) {
    for (auto part = parts_.begin(); part != parts_.end() && step != kEnd;) {
      const Step landed = part->seek(step);
      part = landed == step || part == parts_.begin() ? part + 1 : parts_.begin();
      step = landed;
    }
    return step;
  }

  Step seek_in_any(Step step) {
    if (parts_.empty()) return kEnd;
    const auto is_later = [&](std::size_t one, std::size_t other) {
      return parts_[one].at_ > parts_[other].at_;
    };
    while (parts_[soonest_.front()].at_ < step) {
      std::ranges::pop_heap(soonest_, is_later);
      parts_[soonest_.back()].seek(step);
      std::ranges::push_heap(soonest_, is_later);
    }
    return parts_[soonest_.front()].at_;
  }

  const Index* index_;
  const Selection* selection_;
  Order order_;
  Step last_;
  Step at_ = INT64_MIN;
  std::vector<Walker> parts_;
  std::vector<std::size_t> soonest_;  // A heap of those.
  std::vector<Step> steps_;           // What has been read of a list.
  std::size_t next_ = 0;
};

template <class Visit>
void walk_candidates(const Index& index, const Selection& selection, Range range, Order order, Visit visit) {
  const auto [first, last] = std::minmax({step_of(range.from, order), step_of(range.to, order)});
  Walker walker(index, selection, order, last);
  for (Step step = walker.seek(first); step != kEnd && visit(position_of(step));)
    step = walker.seek(step + 1);
}

template <class Visit>
void walk(const Contents& contents, const Filter& filter, const ListPlan& plan, Range range, Order order,
          const Visit& visit) {
  std::optional<RecordReader> records;
  walk_candidates(*contents.index, plan.selection, range, order, [&](Position position) {
    if (!plan.is_exact && !records) records.emplace(contents.database);
    return (!plan.is_exact && !filter.matches(Record(records->line(position)))) || visit(position);
  });
}

// Each run says how many positions are before it.
std::optional<std::uint64_t> count_without_walking(const Index& index, const Selection& selection,
                                                   Range range) {
  if (selection.kind == Kind::kList) {
    const Run first = index.run_from(selection.list, range.from, Order::kAscending);
    if (first.positions.empty()) return 0;
    return index.count_through(selection.list, range.to) - (first.count - first.positions.size());
  }
  if (selection.kind == Kind::kAllOf && selection.parts.empty()) return range.size();
  if (!selection.is_disjoint) return std::nullopt;
  std::uint64_t count = 0;
  for (const Selection& part : selection.parts) count += count_without_walking(index, part, range).value();
  return count;
}

}  // namespace

void visit_positions(const Contents& contents, const Filter& filter, Range range, Order order,
                     const std::function<bool(Position)>& visit) {
  if (range.size() == 0) return;
  walk(contents, filter, plan_for(*contents.index, filter, range), range, order, visit);
}

void visit_lines(const Contents& contents, const Filter& filter, Range range, Order order,
                 const std::function<bool(Position, std::string_view)>& visit) {
  if (range.size() == 0) return;
  const ListPlan plan = plan_for(*contents.index, filter, range);
  std::optional<RecordReader> records;
  walk_candidates(*contents.index, plan.selection, range, order, [&](Position position) {
    if (!records) records.emplace(contents.database);
    const std::string_view line = records->line(position);
    return (!plan.is_exact && !filter.matches(Record(line))) || visit(position, line);
  });
}

std::optional<Position> find_match(const Contents& contents, const Filter& filter, Range range, Order order,
                                   std::uint64_t skipped) {
  if (skipped >= range.size()) return std::nullopt;
  if (filter == Filter{}) return order == Order::kAscending ? range.from + skipped : range.to - skipped;
  std::optional<Position> found;
  visit_positions(contents, filter, range, order, [&](Position position) {
    if (skipped-- == 0) found = position;
    return !found;
  });
  return found;
}

std::uint64_t count_matches(const Contents& contents, const Filter& filter, Range range) {
  if (range.size() == 0) return 0;
  const ListPlan plan = plan_for(*contents.index, filter, range);
  if (const auto count =
          plan.is_exact ? count_without_walking(*contents.index, plan.selection, range) : std::nullopt)
    return *count;
  std::uint64_t count = 0;
  walk(contents, filter, plan, range, Order::kAscending, [&](Position /*match*/) { return ++count > 0; });
  return count;
}

}  // namespace donelog::store
