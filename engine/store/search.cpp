#include "engine/store/search.h"

#include <algorithm>

#include "engine/log/own_source.h"
#include "engine/store/record_times.h"

namespace donelog::store {
namespace {

std::uint64_t size_of(Range range) {
  return range.from > range.to ? 0 : number(range.to) - number(range.from) + 1;
}

// Visits, while `visit` returns true, every position that the indexes cannot rule out.
template <class Visit>
Position visit_candidates(const Index& index, const Filter& filter, Range range, Visit visit) {
  while (range.from <= range.to) {
    if (!filter.stream.empty()) {
      const std::vector<Position> positions = index.positions_of(filter.stream, range.from);
      if (positions.empty()) break;
      for (const Position position : positions) {
        if (position <= range.to && !visit(position)) return position;
      }
      range.from = positions.back() + 1;
      continue;
    }
    const TypeSpan span = filter.types.empty() ? TypeSpan{range.to, 0, range.from, range.to}
                                               : index.types_around(range.from, filter);
    const Position last = std::min(span.last, range.to);
    for (Position position = std::max(span.first, range.from); position <= last; position = position + 1) {
      if (!visit(position)) return position;
    }
    range.from = span.segment_end + 1;
  }
  return range.to;
}

// The store dates an event of its own a little before it commits it. As a bound, that time stands for the
// commit, so that it takes in the event that it was copied from. `later` holds the records after the time.
std::optional<Time> commit_of_own_event(const Contents& contents, RecordTimes& times, Range later,
                                        Time time) {
  constexpr Duration kLongestLag = 2s;
  constexpr std::uint64_t kMostRecords = 1024;
  const std::string text = format_time(time);
  RecordReader records(contents.database);
  for (Position at = later.from; at <= later.to && at < later.from + kMostRecords; at = at + 1) {
    const Record record(records.line(at));
    const auto committed = times.of(record);
    if (!committed || *committed > time + kLongestLag) break;
    if (record.line().find(text) != std::string_view::npos && record.event()["time"].string() == text &&
        record.event()["source"].string() == own_source(contents.id)) {
      return committed;
    }
  }
  return std::nullopt;
}

// A record whose time is not known may be as late as now, or as early as the one before it.
Range within_times(const Contents& contents, Range range, const Query& query, Time now) {
  RecordTimes times(contents, now);
  const auto first_after = [&](Time time) {
    return first_where(contents, range, [&](const Record& record) { return times.at_most(record) > time; });
  };
  if (query.since && *query.since > now) {
    // The clock has stepped back since the caller saw that time, and all that came after it is wanted.
    range.from =
        first_where(contents, range, [&](const Record& record) { return record.recorded() >= *query.since; });
  } else if (query.since) {
    range.from = first_after(*query.since - Duration(1));
  }
  if (!query.until) return range;
  Position end = first_after(*query.until);
  if (const auto commit = commit_of_own_event(contents, times, {end, range.to}, *query.until))
    end = first_after(*commit);
  RecordReader records(contents.database);
  if (end <= range.to && times.of(Record(records.line(end)))) range.to = end - 1;
  return range;
}

// Where the last `wanted` matches start. It looks back in growing steps, so the cost follows the answer.
Position start_of_last(const Contents& contents, const Filter& filter, Range range, std::uint64_t wanted) {
  for (std::uint64_t step = wanted; wanted > 0 && range.from <= range.to; step *= 2) {
    step = std::min(step, size_of(range));
    const Range tail{range.to - step + 1, range.to};
    const std::uint64_t found = count_matches(contents, filter, tail);
    if (found > wanted) {
      std::uint64_t surplus = found - wanted;
      return visit_matches(contents, filter, tail, [&](std::string_view) { return --surplus > 0; }) + 1;
    }
    wanted -= found;
    range.to = tail.from - 1;
  }
  return std::max(range.to + 1, range.from);
}

}  // namespace

Position first_where(const Contents& contents, Range range, const std::function<bool(const Record&)>& test) {
  RecordReader records(contents.database);
  while (range.from <= range.to) {
    const Position middle = range.from + size_of(range) / 2;
    if (test(Record(records.line(middle)))) {
      range.to = middle - 1;
    } else {
      range.from = middle + 1;
    }
  }
  return range.from;
}

Range range_of(const Contents& contents, const Query& query, const Clock& clock) {
  Range range{std::max(query.from, Position{1}), std::min(query.to, contents.head.load())};
  if (query.since || query.until) range = within_times(contents, range, query, clock.now());
  if (query.last) range.from = start_of_last(contents, query.filter, range, *query.last);
  return range;
}

Position visit_matches(const Contents& contents, const Filter& filter, Range range,
                       const std::function<bool(std::string_view)>& visit) {
  std::optional<RecordReader> records;
  return visit_candidates(*contents.index, filter, range, [&](Position position) {
    if (!records) records.emplace(contents.database);
    const std::string_view line = records->line(position);
    return (!filter.types.empty() && !filter.matches_type(Record(line).type())) || visit(line);
  });
}

std::uint64_t count_matches(const Contents& contents, const Filter& filter, Range range) {
  if (filter == Filter{}) return size_of(range);
  std::uint64_t count = 0;
  const auto tally = [&](auto /*match*/) { return ++count > 0; };
  if (filter.types.empty()) {
    visit_candidates(*contents.index, filter, range, tally);
  } else if (!filter.stream.empty()) {
    visit_matches(contents, filter, range, tally);
  } else {
    while (range.from <= range.to) {
      const TypeSpan span = contents.index->types_around(range.from, filter);
      if (span.first >= range.from && span.last <= range.to) {
        count += span.count;
      } else {
        visit_matches(contents, filter, {range.from, std::min(span.segment_end, range.to)}, tally);
      }
      range.from = span.segment_end + 1;
    }
  }
  return count;
}

}  // namespace donelog::store
