#include "engine/store/gaps.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/json/codec.h"
#include "engine/log/bookmark.h"
#include "engine/proof/remnant.h"
#include "engine/store/lists.h"

namespace donelog::store {
namespace {

using Visit = std::function<void(std::string_view)>;

// Passes lines on, less the remnants of a subtree that is not whole, whose hash is of no use.
class WholeSubtrees {
 public:
  explicit WholeSubtrees(const Visit& visit) : visit_(visit) {}

  void add(std::string_view line) {
    const Record record(line);
    if (record.position() != std::exchange(last_, record.position()) + 1 || !record.is_remnant())
      open_.clear();
    if (!fits_after(record, open_.size())) return open_.clear();
    if (record.is_remnant() && record.archive_mark().leaves == 0) return open_.push_back(std::string(line));
    for (const std::string& earlier : std::exchange(open_, {})) visit_(earlier);
    visit_(line);
  }

 private:
  const Visit& visit_;
  Position last_{};
  std::vector<std::string> open_;
};

}  // namespace

GapFiller::GapFiller(LineSource lines, Position head) : lines_(std::move(lines)), head_(head) {
  find_missing();
}

void GapFiller::each_present(const Visit& visit) const {
  WholeSubtrees whole(visit);
  auto next = filled_.begin();
  lines_([&](std::string_view line) {
    const Position position = Record(line).position();
    for (; next != filled_.end() && next->first < position; ++next) whole.add(next->second);
    if (next == filled_.end() || next->first != position) whole.add(line);
  });
  for (; next != filled_.end(); ++next) whole.add(next->second);
}

void GapFiller::find_missing() {
  missing_.clear();
  Position last{};
  std::string before;
  const auto miss_until = [&](Position end) {
    if (last + 1 < end && !before.empty()) neighbours_[last] = bookmark_of(Record(before));
    for (Position at = last + 1; at < end; at = at + 1) missing_.emplace_hint(missing_.end(), at, Lost{});
  };
  each_present([&](std::string_view line) {
    const Record record(line);
    if (record.position() > last + 1) neighbours_[record.position()] = bookmark_of(record);
    miss_until(record.position());
    last = record.position();
    before = line;
  });
  miss_until(head_ + 1);
}

std::uint64_t GapFiller::fill_from(const LineSource& copy) {
  const std::size_t before = missing_.size();
  copy([&](std::string_view line) {
    const Record record(line);
    const auto neighbour = neighbours_.find(record.position());
    if (neighbour != neighbours_.end() && neighbour->second != bookmark_of(record)) {
      throw Error(Code::kInvalid,
                  fmt::format("what was given to fill the gaps is another log: its record {} differs",
                              number(record.position())),
                  "Give a backup, an export or the archive of this store, from since it was last restored.");
    }
    if (missing_.contains(record.position())) filled_[record.position()] = line;
  });
  find_missing();
  return before - std::min(before, missing_.size());
}

void GapFiller::add_clue(std::string_view list, Position position) {
  const auto lost = missing_.find(position);
  if (lost == missing_.end()) return;
  if (is_streams_list(list)) lost->second.stream = list;
  if (list[0] == kTypeList) lost->second.type = list.substr(1);
}

// A stream whose version leaps has lost so many records since its last. Taking the earliest positions that
// fit leaves room for each later leap.
void GapFiller::infer_streams() {
  struct Last {
    Position position{};
    std::uint64_t version = 0;
  };
  std::unordered_map<std::string, Last> streams;
  std::set<Position> unknown;
  auto next = missing_.begin();
  each_present([&](std::string_view line) {
    const Record record(line);
    for (; next != missing_.end() && next->first < record.position(); ++next)
      next->second.stream.empty() ? void(unknown.insert(next->first))
                                  : void(++streams[next->second.stream].version);
    const std::string stream = record.stream();
    Last& last = streams[stream];
    for (auto free = unknown.upper_bound(last.position);
         free != unknown.end() && ++last.version < number(record.version()); free = unknown.erase(free))
      missing_.at(*free).stream = stream;
    last = {record.position(), number(record.version())};
  });
}

std::vector<Gap> GapFiller::each_line(const std::string& source, const Visit& visit) {
  if (has_gaps()) infer_streams();
  const std::string tag = random_hex(4);
  std::unordered_map<std::string, Version> versions;  // Of the streams that have lost records.
  for (const auto& [position, lost] : missing_) versions[lost.stream];
  std::vector<Gap> gaps;
  std::optional<Time> recorded;
  auto next = missing_.begin();
  const auto mark_until = [&](Position end) {
    for (; next != missing_.end() && next->first < end; ++next) {
      const auto& [position, lost] = *next;
      if (gaps.empty() || gaps.back().last + 1 != position) gaps.push_back({position});
      gaps.back().last = position;
      Draft mark{fmt::format("lost-{}-{}", number(position), tag), source, std::string(kGapType),
                 lost.stream.empty() ? std::string(kUnknownStream) + tag : lost.stream};
      if (!lost.type.empty()) mark.data = {json::Object().add("type", lost.type).text()};
      Version& version = versions[lost.stream];
      version = Version{number(version) + 1};
      std::string line;
      append_record(line, position, *mark.subject, version, format_time(recorded.value_or(Time{})),
                    Event(mark).text());
      visit(line);
    }
  };
  each_present([&](std::string_view line) {
    const Record record(line);
    if (!recorded) recorded = record.recorded();
    mark_until(record.position());
    recorded = record.recorded();
    if (const auto version = versions.find(record.stream()); version != versions.end())
      version->second = record.version();
    visit(line);
  });
  mark_until(kLastPosition);
  return gaps;
}

}  // namespace donelog::store
