#include "engine/store/search.h"

#include <algorithm>
#include <iterator>
#include <map>

#include <fmt/core.h>

#include "engine/log/own_source.h"
#include "engine/store/record_times.h"

namespace donelog::store {
namespace {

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

// The position of a stream's record of that version, or the one past `head` if it has none yet.
Position position_of(const Index& index, const std::string& stream, std::uint64_t version, Position head) {
  // Runs are keyed by position, so this halves the positions until one of them has the version.
  for (Range left{Position{1}, head}; left.size() > 0;) {
    const Position middle = left.from + left.size() / 2;
    const Run run = index.run_from(stream, middle, Order::kAscending);
    const std::uint64_t before = run.count - run.positions.size();
    if (run.positions.empty() || version <= before) {
      left.to = middle - 1;
    } else if (version > run.count) {
      left.from = run.positions.back() + 1;
    } else {
      return std::min(run.positions[version - before - 1], head + 1);
    }
  }
  return head + 1;
}

Range within_versions(const Index& index, Range range, const Query& query, Position head) {
  const std::string& stream = query.filter.stream;
  if (stream.empty())
    throw Error(Code::kInvalid, "a version is a place in one stream, and none is named",
                "Give the stream too.");
  if (query.from_version > Version{1})
    range.from = std::max(range.from, position_of(index, stream, number(*query.from_version), head));
  if (query.to_version == Version{}) range.to = {};
  if (query.to_version > Version{})
    range.to = std::min(range.to, position_of(index, stream, number(*query.to_version), head));
  return range;
}

// For an index that has no lists of types.
std::vector<std::pair<std::string, std::uint64_t>> count_types(const Contents& contents,
                                                               const NamePage& listing) {
  std::map<std::string, std::uint64_t> counts;
  visit_lines(contents, {}, {Position{1}, contents.head}, Order::kAscending,
              [&](Position /*at*/, std::string_view line) {
                if (std::string type = Record(line).type();
                    type.starts_with(listing.prefix) && type > listing.after)
                  ++counts[std::move(type)];
                if (counts.size() > listing.limit) counts.erase(std::prev(counts.end()));
                return true;
              });
  return {counts.begin(), counts.end()};
}

}  // namespace

Position first_where(const Contents& contents, Range range, const std::function<bool(const Record&)>& test) {
  RecordReader records(contents.database);
  while (range.from <= range.to) {
    const Position middle = range.from + range.size() / 2;
    if (test(Record(records.line(middle)))) {
      range.to = middle - 1;
    } else {
      range.from = middle + 1;
    }
  }
  return range.from;
}

Range range_of(const Contents& contents, const Query& query, const Clock& clock) {
  const Position head = contents.head;
  Range range{std::max(query.from, Position{1}), std::min(query.to, head)};
  if (query.from_version || query.to_version) range = within_versions(*contents.index, range, query, head);
  if (query.since || query.until) range = within_times(contents, range, query, clock.now());
  if (query.last == 0U) range.from = std::max(range.from, range.to + 1);
  if (query.last > 0U)
    range.from =
        find_match(contents, query.filter, range, Order::kDescending, *query.last - 1).value_or(range.from);
  return range;
}

std::vector<std::pair<std::string, std::uint64_t>> list_names(const Contents& contents, std::string_view kind,
                                                              const NamePage& listing) {
  if (!listing.prefix.empty()) check_name("prefix", listing.prefix);
  if (listing.limit == 0 || listing.limit > NamePage::kMostRows)
    throw Error(Code::kInvalid, fmt::format("the limit must be from 1 to {}", NamePage::kMostRows),
                "Page with `after`.");
  const Index& index = *contents.index;
  if (!kind.empty() && index.lacks_lists_through() != Position{}) return count_types(contents, listing);
  const Position head = contents.head;
  std::vector<std::pair<std::string, std::uint64_t>> names;
  index.each_list(std::string(kind) + listing.prefix, std::string(kind) + listing.after, Position{},
                  [&](const std::string& list, ListSize size) {
                    // The index is ahead of the head while a commit is under way.
                    const std::uint64_t count =
                        size.last <= head ? size.count : index.count_through(list, head);
                    if (count > 0) names.emplace_back(list.substr(kind.size()), count);
                    return names.size() < listing.limit;
                  });
  return names;
}

}  // namespace donelog::store
