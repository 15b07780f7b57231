#include "engine/store/index.h"

#include <algorithm>
#include <map>
#include <mutex>

#include <boost/unordered/unordered_flat_map.hpp>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "engine/log/tags.h"
#include "engine/store/bytes.h"
#include "engine/store/key_filter.h"
#include "engine/store/sealed_keys.h"

namespace donelog::store {
namespace {

constexpr std::string_view kIdPrefix = "i";
constexpr std::string_view kOldSegmentPrefix = "t";  // Format 1's, which ended each of its segments.
constexpr std::string_view kSealedKey = "u";
constexpr std::string_view kPastLists = "t";
constexpr std::string_view kPastSealed = "v";
constexpr std::string_view kPackedKey = "w";

// Reading so many keys in order costs about as much as looking one up.
constexpr std::uint64_t kKeysToALookUp = 8;
constexpr std::uint64_t kLookUpsToAStep = 512;

void add_id(IndexSums& sums, std::uint64_t slot, Position position) {
  sums.ids += XXH3_64bits_withSeed(&position, sizeof position, slot);
  ++sums.id_count;
}

std::uint64_t hash_in(std::string_view list, std::uint64_t count, Position position) {
  const std::array place{count, number(position)};
  return XXH3_64bits_withSeed(place.data(), sizeof place, XXH3_64bits(list.data(), list.size()));
}

// A record does not say how many are before it in any list but its stream's.
void add_place(IndexSums& sums, std::string_view list, std::uint64_t count, Position position) {
  sums.places += hash_in(list, is_streams_list(list) ? count : 0, position);
  ++sums.place_count;
}

// Each count but a list's last is added once and taken away once, if each run starts where the one before
// ended.
void add_run(IndexSums& sums, std::string_view list, const Run& run, bool is_newest) {
  std::uint64_t count = run.count - run.positions.size();
  if (count > 0) sums.miscounts -= hash_in(list, count, {});
  if (!is_newest) sums.miscounts += hash_in(list, run.count, {});
  for (const Position position : run.positions) add_place(sums, list, ++count, position);
}

ListSize size_of(const Run& newest) {
  return {newest.count, newest.positions.empty() ? kLastPosition : newest.positions.back()};
}

}  // namespace

Identity::Identity(const Record& record) {
  for (json::Items member(record.event()); member.next();) {
    const std::string_view name = member.name();
    if (name == "id") id = member.value().string();
    if (name == "source") source = member.value().string();
    if (name == "type") type = member.value().string();
    add_tags(name, member.value(), tags);
  }
}

struct Index::Segment {
  mutable std::mutex mutex;  // The thread that adds takes it only to write.
  Position sealed{};
  Position end{};
  boost::unordered_flat_map<std::uint64_t, Position> ids;
  boost::unordered_flat_map<std::string, Run> lists;  // Each run goes on from the newest that is stored.
  std::set<std::string> type_lists;  // Their names, so that matching a glob costs no pass over all.
  std::string name;                  // Room for the thread that adds.

  // Of the last sealed segment, until all are unpacked. They are newer than any stored under the same keys.
  std::shared_ptr<const SealedKeys> packed = std::make_shared<SealedKeys>("");
  std::size_t unpacked = 0;

  // Nearly every look-up is for a key that is absent, and RocksDB is slow to say so. The filter has every
  // sealed key that sorts before `filtered_to`. It starts empty, so that a start reads nothing.
  KeyFilter filter;
  std::string filtered_to;
  mutable std::uint64_t unfiltered_look_ups = 0;

  void pack_ids(std::string& bytes) const {
    std::vector<std::pair<std::uint64_t, Position>> sorted(ids.begin(), ids.end());
    std::ranges::sort(sorted, {}, &std::pair<std::uint64_t, Position>::first);
    for (const auto& [slot, position] : sorted) {
      std::string value;
      append_varint(value, number(position));
      SealedKeys::append(bytes, numbered_key(kIdPrefix, slot), value);
    }
  }

  // Older runs are few, and are found by seeking, so they get their keys at once.
  void pack_lists(std::string& bytes, Writes& writes) const {
    std::vector<const std::pair<const std::string, Run>*> sorted;
    sorted.reserve(lists.size());
    for (const auto& entry : lists) sorted.push_back(&entry);
    std::ranges::sort(sorted, [](const auto* a, const auto* b) { return a->first < b->first; });
    for (const auto* entry : sorted)
      SealedKeys::append(bytes, newest_run_key(entry->first),
                         put_older_runs(writes, entry->first, entry->second));
  }

  void hold_packed(std::string bytes) {
    packed = std::make_shared<SealedKeys>(std::move(bytes));
    unpacked = 0;
    for (const SealedKeys::Entry& entry : packed->entries()) filter.add(entry.key);
  }
};

Index::Index(Database& database, std::string_view store_id)
    : database_(database),
      seed_(XXH3_64bits(store_id.data(), store_id.size())),
      open_(std::make_unique<Segment>()) {
  open_->hold_packed(database_.get(Family::kIndex, kPackedKey).value_or(""));
  Entries entry = database_.entries(Family::kIndex);
  if (!entry.seek_before(kSealedKey)) return;
  if (entry.key() == kSealedKey) {
    std::string_view value = entry.value();
    open_->sealed = open_->end = Position{take_varint(value)};
  } else if (entry.key().starts_with(kOldSegmentPrefix)) {
    open_->sealed = open_->end = lacks_lists_through_ = Position{number_in_key(entry.key())};
  }
}

Index::~Index() = default;

Position Index::end() const {
  const std::lock_guard lock(open_->mutex);
  return open_->end;
}

Position Index::sealed() const {
  const std::lock_guard lock(open_->mutex);
  return open_->sealed;
}

IdLookup Index::find_id(std::string_view source, std::string_view id,
                        const std::function<bool(Position)>& holds) const {
  const auto occupant = [&](std::uint64_t slot) -> std::optional<Position> {
    {
      const std::lock_guard lock(open_->mutex);
      if (const auto found = open_->ids.find(slot); found != open_->ids.end()) return found->second;
    }
    const auto found = stored(numbered_key(kIdPrefix, slot));
    if (!found) return std::nullopt;
    std::string_view value = *found;
    return Position{take_varint(value)};
  };
  for (std::uint64_t slot = first_slot(source, id);; ++slot) {
    const auto position = occupant(slot);
    if (!position || holds(*position)) return {IdSlot{slot}, position};
  }
}

Version Index::version_of(const std::string& stream) const {
  {
    const std::lock_guard lock(open_->mutex);
    if (const auto run = open_->lists.find(stream); run != open_->lists.end())
      return Version{run->second.count};
  }
  return Version{newest_stored(stream).count};
}

Run Index::newest_stored(const std::string& list) const {
  const std::optional<std::string> value = stored(newest_run_key(list));
  return value ? decode_run(*value) : Run{};
}

Run Index::run_from(const std::string& list, Position position, Order order) const {
  // The newest run is read first. If a seal comes between, the older runs only gain.
  std::optional<Run> newest;
  bool needs_older = false;
  const auto take = [&](const Run& run) {
    newest = run.part_from(position, order);
    needs_older = run.has_older() && (run.positions.empty() || position < run.positions.front());
  };
  {
    const std::lock_guard lock(open_->mutex);
    const auto run = open_->lists.find(list);
    if (run != open_->lists.end()) take(run->second);
    if (order == Order::kAscending && position > open_->sealed) return newest.value_or(Run{});
  }
  if (!newest) take(newest_stored(list));
  if (!needs_older) return std::move(*newest);
  Run older = read_older_runs(database_, list, position, order);
  return std::move(older.positions.empty() ? *newest : older);
}

std::uint64_t Index::count_through(const std::string& list, Position position) const {
  const Run run = run_from(list, position, Order::kDescending);
  return run.positions.empty() ? 0 : run.count;
}

void Index::each_list(const std::string& prefix, const std::string& after, Position from,
                      const std::function<bool(const std::string&, ListSize)>& visit) const {
  const std::string start = std::max({prefix, after + '\0', std::string(prefix.empty() ? " " : "")});
  std::vector<std::pair<std::string, ListSize>> open;
  std::shared_ptr<const SealedKeys> packed;
  {
    const std::lock_guard lock(open_->mutex);
    const auto add = [&](const std::string& list, const Run& run) {
      if (list.starts_with(prefix) && list >= start) open.emplace_back(list, size_of(run));
    };
    if (prefix.starts_with(kTypeList)) {
      for (auto list = open_->type_lists.lower_bound(start);
           list != open_->type_lists.end() && list->starts_with(prefix); ++list)
        add(*list, open_->lists.at(*list));
    } else {
      for (const auto& [list, run] : open_->lists) add(list, run);
    }
    if (from <= open_->sealed) packed = open_->packed;
  }
  std::ranges::sort(open, {}, &std::pair<std::string, ListSize>::first);

  auto next = open.begin();
  bool goes_on = true;
  const auto merge = [&](std::string_view key, std::string_view value) {
    const std::string list(key.substr(kNewestRunPrefix.size()));
    for (; goes_on && next != open.end() && next->first < list; ++next)
      goes_on = visit(next->first, next->second);
    if (goes_on && (next == open.end() || next->first != list))
      goes_on = visit(list, size_of(decode_run(value)));
    return goes_on;
  };
  if (packed) packed->scan_over(database_, newest_run_key(start), newest_run_key(prefix + '\xFF'), merge);
  for (; goes_on && next != open.end(); ++next) goes_on = visit(next->first, next->second);
}

std::uint64_t Index::add_to_list(const std::string& list, Position position) {
  auto run = open_->lists.find(list);
  Run sealed_run = run == open_->lists.end() ? newest_stored(list) : Run{};
  const std::lock_guard lock(open_->mutex);
  if (run == open_->lists.end()) {
    run = open_->lists.emplace(list, std::move(sealed_run)).first;
    if (list.starts_with(kTypeList)) open_->type_lists.insert(list);
  }
  run->second.positions.push_back(position);
  return ++run->second.count;
}

Version Index::add(IdSlot slot, const std::string& stream, const std::string& type,
                   std::span<const std::string> tags) {
  const Position position = open_->end + 1;
  each_list_of(stream, type, tags, open_->name,
               [&](const std::string& list) { add_to_list(list, position); });
  const Version version{add_to_list(stream, position)};
  const std::lock_guard lock(open_->mutex);
  open_->end = position;
  // Two new events of one batch can be given the same slot.
  for (std::uint64_t free = number(slot); !open_->ids.emplace(free, position).second;) {
    std::string key;
    do {
      key = numbered_key(kIdPrefix, ++free);
    } while (open_->packed->find(key) || database_.get(Family::kIndex, key));
  }
  return version;
}

void Index::remove(Writes& writes, const std::string& tag, const std::set<Position>& positions) {
  unpack();
  const std::string list = kTagList + tag;
  remove_from_stored(database_, writes, list, {positions.begin(), positions.upper_bound(open_->sealed)});
  const std::lock_guard lock(open_->mutex);
  const auto run = open_->lists.find(list);
  if (run == open_->lists.end()) return;
  remove_from_run(run->second, positions, kLastPosition);
  if (run->second.count == 0) open_->lists.erase(run);
}

void Index::seal(Writes& writes) {
  if (open_->end == open_->sealed) return;
  unpack();
  std::string packed;
  open_->pack_ids(packed);
  open_->pack_lists(packed, writes);
  writes.put(Family::kIndex, kPackedKey, packed);
  std::string end;
  append_varint(end, number(open_->end));
  writes.put(Family::kIndex, kSealedKey, end);
  // Synced, so that it is tallied: a later segment must never stand without this one.
  writes.commit(Durability::kSynced);

  const std::lock_guard lock(open_->mutex);
  open_->hold_packed(std::move(packed));
  open_->sealed = open_->end;
  open_->ids.clear();
  open_->lists.clear();
  open_->type_lists.clear();
}

bool Index::unpack(double share) {
  constexpr std::size_t kWorthAWrite = 64;
  const std::vector<SealedKeys::Entry>& entries = open_->packed->entries();
  const auto due = static_cast<std::size_t>(std::min(share, 1.0) * static_cast<double>(entries.size()));
  const bool is_last = due == entries.size();
  if (entries.empty() || (!is_last && due <= open_->unpacked + std::min(kWorthAWrite, entries.size() / 4)))
    return false;
  Writes writes(database_);
  for (std::size_t i = open_->unpacked; i < due; ++i)
    writes.put(Family::kIndex, entries[i].key, entries[i].value);
  if (is_last) writes.erase(Family::kIndex, kPackedKey);
  // Until the last, a write that is lost is made again from the packed value.
  writes.commit(is_last ? Durability::kSynced : Durability::kLazy);
  open_->unpacked = due;
  if (!is_last) return false;
  const std::lock_guard lock(open_->mutex);
  open_->hold_packed({});
  return true;
}

void Index::extend_filter() {
  std::unique_lock lock(open_->mutex);
  if (open_->unfiltered_look_ups < kLookUpsToAStep) return;
  const std::uint64_t count =
      std::min(std::exchange(open_->unfiltered_look_ups, 0), 8 * kLookUpsToAStep) * kKeysToALookUp;
  lock.unlock();
  std::vector<std::string> keys;
  database_.scan(Family::kIndex, open_->filtered_to, kPastLists,
                 [&](std::string_view key, std::string_view /*value*/) {
                   keys.emplace_back(key);
                   return keys.size() < count;
                 });
  lock.lock();
  for (const std::string& key : keys) open_->filter.add(key);
  open_->filtered_to = keys.size() < count ? std::string(kPastLists) : keys.back();
}

std::optional<std::string> Index::stored(const std::string& key) const {
  {
    const std::lock_guard lock(open_->mutex);
    if (key >= open_->filtered_to) {
      ++open_->unfiltered_look_ups;
    } else if (!open_->filter.may_hold(key)) {
      return std::nullopt;
    }
    if (auto value = open_->packed->find(key)) return value;
  }
  return database_.get(Family::kIndex, key);
}

std::uint64_t Index::first_slot(std::string_view source, std::string_view id) const {
  return XXH3_64bits_withSeed(id.data(), id.size(),
                              XXH3_64bits_withSeed(source.data(), source.size(), seed_));
}

IndexSurvey Index::survey() const {
  IndexSurvey survey{.sealed = lacks_lists_through_};
  std::unique_lock lock(open_->mutex);
  const std::shared_ptr<const SealedKeys> packed = open_->packed;
  const Position sealed = open_->sealed;
  lock.unlock();
  packed->scan_over(database_, kIdPrefix, kPastSealed, [&](std::string_view key, std::string_view value) {
    if (key.starts_with(kIdPrefix)) {
      add_id(survey.sums, number_in_key(key), Position{take_varint(value)});
    } else if (key == kSealedKey) {
      survey.sealed = Position{take_varint(value)};
    } else if (key.size() > 1 && (key.starts_with(kNewestRunPrefix) || key.starts_with(kOlderRunPrefix))) {
      add_run(survey.sums, key.substr(1, key.find('\0', 2) - 1), decode_run(value),
              key.starts_with(kNewestRunPrefix));
    }
    return true;
  });
  // If a seal has come between, the packed keys are those of the wrong segment.
  return survey.sealed > sealed ? this->survey() : survey;
}

void Index::add_to(IndexSums& sums, const Record& record) const {
  const Identity event(record);
  const std::string stream = record.stream();
  add_id(sums, first_slot(event.source, event.id), record.position());
  add_place(sums, stream, number(record.version()), record.position());
  if (record.position() <= lacks_lists_through_) return;
  std::string name;
  each_list_of(stream, event.type, event.tags, name,
               [&](const std::string& list) { add_place(sums, list, 0, record.position()); });
}

void Index::erase(Writes& writes) {
  for (const std::string_view prefix :
       {kIdPrefix, kOlderRunPrefix, kNewestRunPrefix, kOldSegmentPrefix, kSealedKey, kPackedKey}) {
    writes.erase_range(Family::kIndex, prefix, std::string(1, static_cast<char>(prefix[0] + 1)));
  }
}

}  // namespace donelog::store
