// The one kind of index for reads: the positions of a stream, a type, a category or a tag, in runs.
#pragma once

#include <array>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/log/log.h"
#include "engine/store/database.h"

namespace donelog::store {

// A list is named by its stream, or by a control character for its kind, which no stream has, and then a
// name.
inline constexpr char kTypeList = '\1';
inline constexpr char kCategoryList = '\2';
inline constexpr char kTagList = '\3';

inline bool is_streams_list(std::string_view list) {
  return static_cast<unsigned char>(list[0]) >= ' ';
}

// The prefixes of a stream that have lists, shortest first: its first one or two words, each with the sign
// that follows it. `eu/order-7` has `eu/` and `eu/order-`. A word with a digit is taken for an id, and ends
// them. An empty one means none.
std::array<std::string_view, 2> categories_of(std::string_view stream);

// Calls `visit` with the name of each list that a record is in, other than its stream's. `name` is room for
// those.
template <class Visit>
void each_list_of(std::string_view stream, std::string_view type, std::span<const std::string> tags,
                  std::string& name, Visit visit) {
  visit(name.assign(1, kTypeList).append(type));
  for (const std::string_view category : categories_of(stream)) {
    if (!category.empty()) visit(name.assign(1, kCategoryList).append(category));
  }
  for (const std::string& tag : tags) visit(name.assign(1, kTagList).append(tag));
}

// Consecutive positions of one list. Most lists are one short run, and so one key.
struct Run {
  static constexpr std::size_t kMostStored = 128;

  std::uint64_t count = 0;  // Of the list, through the last of these. For a stream, that is its version.
  std::vector<Position> positions;

  bool has_older() const { return count > positions.size(); }
  // Those from `position` on, or back, in ascending order, and no more than kMostStored.
  Run part_from(Position position, Order order) const;
};

std::string encode_run(std::uint64_t count, std::span<const Position> positions);
Run decode_run(std::string_view value);

inline constexpr std::string_view kOlderRunPrefix = "o";
inline constexpr std::string_view kNewestRunPrefix = "s";

std::string newest_run_key(std::string_view list);
// A position follows it, which is that of the run's last record, or was until a redaction.
std::string older_runs_key(std::string_view list);

// Some of the list's older runs, from `position` on or back. Empty if they have nothing there.
Run read_older_runs(const Database& database, std::string_view list, Position position, Order order);

// Adds the older parts of a run that goes on from the list's newest. Returns the value that replaces that.
std::string put_older_runs(Writes& writes, std::string_view list, const Run& run);

// Takes positions out of a run, and lowers its count by those of `positions` that are no later than
// `through`.
void remove_from_run(Run& run, const std::set<Position>& positions, Position through);
// The same for all that is stored of a list, in which every one of `positions` is.
void remove_from_stored(const Database& database, Writes& writes, std::string_view list,
                        const std::set<Position>& positions);

}  // namespace donelog::store
