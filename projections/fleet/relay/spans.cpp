#include "projections/fleet/relay/spans.h"

#include <algorithm>
#include <utility>

namespace donelog::relay {

void extend(Spans& list, Position position) {
  if (!list.empty() && list.back().last + 1 == position) {
    list.back().last = position;
  } else {
    list.push_back({position, position});
  }
}

void unite(Spans& set, const Spans& list) {
  Spans all = std::exchange(set, {});
  all.insert(all.end(), list.begin(), list.end());
  std::ranges::sort(all, {}, &Span::first);
  for (const Span& span : all) {
    if (set.empty() || span.first > set.back().last + 1) {
      set.push_back(span);
    } else {
      set.back().last = std::max(set.back().last, span.last);
    }
  }
}

Spans complement(const Spans& set, Position head) {
  Spans gaps;
  Position next{1};
  for (const Span& span : set) {
    if (span.first > head) break;
    if (span.first > next) gaps.push_back({next, span.first - 1});
    next = span.last + 1;
  }
  if (next <= head) gaps.push_back({next, head});
  return gaps;
}

Position unbroken_through(const Spans& set) {
  return set.empty() || set.front().first != Position{1} ? Position{} : set.front().last;
}

std::uint64_t size_of(const Spans& set) {
  std::uint64_t size = 0;
  for (const Span& span : set) size += number(span.last) - number(span.first) + 1;
  return size;
}

}  // namespace donelog::relay
