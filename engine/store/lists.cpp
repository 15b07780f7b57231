#include "engine/store/lists.h"

#include <algorithm>
#include <iterator>

#include "engine/store/bytes.h"

namespace donelog::store {

std::array<std::string_view, 2> categories_of(std::string_view stream) {
  const auto is_letter = [](char c) { return (c & 0x80) != 0 || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); };
  std::array<std::string_view, 2> categories;
  std::size_t end = 0;
  for (std::string_view& category : categories) {
    while (end < stream.size() && is_letter(stream[end])) ++end;
    if (end == stream.size() || (stream[end] >= '0' && stream[end] <= '9')) break;
    category = stream.substr(0, ++end);
  }
  return categories;
}

Run Run::part_from(Position position, Order order) const {
  const bool ascends = order == Order::kAscending;
  const auto edge =
      ascends ? std::ranges::lower_bound(positions, position) : std::ranges::upper_bound(positions, position);
  const auto size =
      std::min<std::ptrdiff_t>(ascends ? positions.end() - edge : edge - positions.begin(), kMostStored);
  const auto end = ascends ? edge + size : edge;
  return {count - static_cast<std::uint64_t>(positions.end() - end), {end - size, end}};
}

std::string encode_run(std::uint64_t count, std::span<const Position> positions) {
  std::string value;
  append_varint(value, count);
  Position before{};
  for (const Position position : positions) {
    append_varint(value, number(position) - number(before));
    before = position;
  }
  return value;
}

Run decode_run(std::string_view value) {
  Run run{.count = take_varint(value)};
  for (Position position{}; !value.empty();)
    run.positions.push_back(position = position + take_varint(value));
  return run;
}

std::string newest_run_key(std::string_view list) {
  return std::string(kNewestRunPrefix).append(list);
}

// No name holds a NUL, so one list's keys never fall among another's.
std::string older_runs_key(std::string_view list) {
  return std::string(kOlderRunPrefix).append(list).append(1, '\0');
}

Run read_older_runs(const Database& database, std::string_view list, Position position, Order order) {
  constexpr std::size_t kWorthASeek = 4 * Run::kMostStored;
  const std::string prefix = older_runs_key(list);
  const std::string key = numbered_key(prefix, number(position));
  Entries older = database.entries(Family::kIndex);
  const auto is_its = [&](bool has_landed) { return has_landed && older.key().starts_with(prefix); };
  Run found;
  for (bool has_run = is_its(older.seek(key)); has_run; has_run = is_its(older.next())) {
    const Run part = decode_run(older.value()).part_from(position, order);
    found.count = part.count;
    found.positions.insert(found.positions.end(), part.positions.begin(), part.positions.end());
    if (order == Order::kDescending || found.positions.size() >= kWorthASeek) break;
  }
  if (order == Order::kDescending && found.positions.empty() && is_its(older.seek_before(key)))
    return decode_run(older.value());
  return found;
}

std::string put_older_runs(Writes& writes, std::string_view list, const Run& run) {
  std::span<const Position> rest(run.positions.data(), run.positions.size());
  while (rest.size() > Run::kMostStored) {
    const auto full = rest.first(Run::kMostStored);
    rest = rest.subspan(Run::kMostStored);
    writes.put(Family::kIndex, numbered_key(older_runs_key(list), number(full.back())),
               encode_run(run.count - rest.size(), full));
  }
  return encode_run(run.count, rest);
}

void remove_from_run(Run& run, const std::set<Position>& positions, Position through) {
  run.count -= static_cast<std::uint64_t>(std::distance(positions.begin(), positions.upper_bound(through)));
  std::erase_if(run.positions, [&](Position position) { return positions.contains(position); });
}

void remove_from_stored(const Database& database, Writes& writes, std::string_view list,
                        const std::set<Position>& positions) {
  if (positions.empty()) return;
  const std::string prefix = older_runs_key(list);
  database.scan(Family::kIndex, numbered_key(prefix, number(*positions.begin())), prefix + '\xFF',
                [&](std::string_view key, std::string_view value) {
                  Run run = decode_run(value);
                  remove_from_run(run, positions, Position{number_in_key(key)});
                  run.positions.empty()
                      ? writes.erase(Family::kIndex, key)
                      : writes.put(Family::kIndex, key, encode_run(run.count, run.positions));
                  return true;
                });
  const std::string key = newest_run_key(list);
  const std::optional<std::string> value = database.get(Family::kIndex, key);
  if (!value) return;
  Run run = decode_run(*value);
  remove_from_run(run, positions, kLastPosition);
  // The newest run may be left empty, since it holds the count of the whole list.
  run.count == 0 ? writes.erase(Family::kIndex, key)
                 : writes.put(Family::kIndex, key, encode_run(run.count, run.positions));
}

}  // namespace donelog::store
