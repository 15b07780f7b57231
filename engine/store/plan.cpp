#include "engine/store/plan.h"

#include <algorithm>
#include <set>

namespace donelog::store {
namespace {

using Kind = Selection::Kind;

// Looking at a list's name costs about as much as reading a record. Past so many, the records are read
// instead.
constexpr std::uint64_t kMostNames = 16 * 1024;
// A list that has older runs needs a seek, which costs as much as so many names.
constexpr std::uint64_t kNamesToASeek = 32;
// If one record in so many matches, reading them all costs little more than reading the matches.
constexpr std::uint64_t kDense = 16;
// The streams of the open segment are in no order, so any prefix costs a pass over them.
constexpr std::uint64_t kRecordsToAPass = 128;

Selection joined(Kind kind, std::vector<Selection> parts, bool is_disjoint = false) {
  return parts.size() == 1 ? std::move(parts[0]) : Selection{kind, {}, std::move(parts), is_disjoint};
}

Selection any_of(const std::set<std::string>& lists) {
  std::vector<Selection> parts;
  parts.reserve(lists.size());
  for (const std::string& list : lists) parts.push_back({Kind::kList, list});
  return joined(Kind::kAnyOf, std::move(parts), /*is_disjoint=*/true);
}

class Planner {
 public:
  Planner(const Index& index, Range range) : index_(index), range_(range) {}

  bool is_exact() const { return is_exact_; }

  // What a record must be in. `Terms` is an Alternative, or the same members of a Filter.
  template <class Terms>
  std::vector<Selection> parts_for(const Terms& terms) {
    std::vector<Selection> parts;
    if (!terms.stream.empty()) {
      if (!terms.stream.starts_with(terms.stream_prefix) || !is_streams_list(terms.stream))
        return {{Kind::kAnyOf}};
      parts.push_back({Kind::kList, terms.stream});
    }
    const bool has_prefix = terms.stream.empty() && !terms.stream_prefix.empty();
    if (range_.from <= index_.lacks_lists_through()) {
      is_exact_ = is_exact_ && !has_prefix && terms.tags.empty() && terms.types.empty();
      return parts;
    }
    for (const std::string& tag : terms.tags) parts.push_back({Kind::kList, kTagList + tag});
    if (has_prefix) parts.push_back(by_prefix(terms.stream_prefix, /*is_narrowed=*/!parts.empty()));
    if (!terms.types.empty()) parts.push_back(by_types(terms.types));
    return parts;
  }

 private:
  Selection inexact(Selection superset = {}) {
    is_exact_ = false;
    return superset;
  }

  Selection by_types(const std::vector<std::string>& globs) {
    std::set<std::string> lists;
    std::uint64_t names = 0;
    for (const std::string& glob : globs) {
      const std::size_t wild = glob.find_first_of("*?[\\");
      if (wild == std::string::npos) {
        lists.insert(kTypeList + glob);
        continue;
      }
      index_.each_list(kTypeList + glob.substr(0, wild), "", range_.from,
                       [&](const std::string& list, ListSize size) {
                         if (size.last >= range_.from && matches_glob(glob, list.substr(1)))
                           lists.insert(list);
                         return ++names <= kMostNames;
                       });
      if (names > kMostNames) return inexact();
    }
    return any_of(lists);
  }

  // A category has a list. Any other prefix is the lists of its streams, unless those are so many that it is
  // cheaper to read the records of the category that they are in, or of the log.
  Selection by_prefix(const std::string& prefix, bool is_narrowed) {
    if (!is_streams_list(prefix)) return {Kind::kAnyOf};
    const auto categories = categories_of(prefix);
    const std::string category(categories[1].empty() ? categories[0] : categories[1]);
    Selection around = category.empty() ? Selection{} : Selection{Kind::kList, kCategoryList + category};
    if (category == prefix) return around;
    if (is_narrowed || range_.size() <= kRecordsToAPass) return inexact(std::move(around));

    const std::uint64_t records =
        category.empty() ? number(index_.end()) : index_.count_through(around.list, kLastPosition);
    const std::uint64_t budget = std::min({kMostNames, range_.size(), records});
    std::set<std::string> lists;
    std::uint64_t cost = 0;
    std::uint64_t matches = 0;
    const auto is_worth_it = [&] {
      return cost <= budget && (lists.size() <= kDense || matches * kDense < records);
    };
    index_.each_list(prefix, "", range_.from, [&](const std::string& list, ListSize size) {
      ++cost;
      if (size.last >= range_.from) {
        lists.insert(list);
        matches += size.count;
        if (size.count > Run::kMostStored) cost += kNamesToASeek;
      }
      return is_worth_it();
    });
    return is_worth_it() ? any_of(lists) : inexact(std::move(around));
  }

  const Index& index_;
  Range range_;
  bool is_exact_ = true;
};

}  // namespace

ListPlan plan_for(const Index& index, const Filter& filter, Range range) {
  Planner planner(index, range);
  std::vector<Selection> parts = planner.parts_for(filter);
  if (!filter.query.empty()) {
    std::vector<Selection> alternatives;
    alternatives.reserve(filter.query.size());
    for (const Alternative& each : filter.query)
      alternatives.push_back(joined(Kind::kAllOf, planner.parts_for(each)));
    parts.push_back(joined(Kind::kAnyOf, std::move(alternatives)));
  }
  return {joined(Kind::kAllOf, std::move(parts)), planner.is_exact()};
}

}  // namespace donelog::store
