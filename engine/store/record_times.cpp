#include "engine/store/record_times.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/log/own_source.h"
#include "engine/store/search.h"
#include "engine/store/stored_state.h"

namespace donelog::store {
namespace {

constexpr std::string_view kReadings = "clock/";

struct Reading {
  Position position{};
  Time time;
};

std::string key_of(Position position) {
  return stored_key(fmt::format("{}{:020}", kReadings, number(position)));
}

std::optional<Reading> reading_at(const Entries& entries, bool has_landed) {
  const std::string prefix = stored_key(kReadings);
  if (!has_landed || !entries.key().starts_with(prefix)) return std::nullopt;
  const auto position = parse_number(entries.key().substr(prefix.size()));
  const auto time = parse_rfc3339(entries.value());
  if (!position || !time) throw damaged("a reading of the clock cannot be read");
  return Reading{Position{*position}, *time};
}

std::optional<Reading> first_reading(Entries& entries, Position from) {
  return reading_at(entries, entries.seek(key_of(from)));
}

std::optional<Reading> last_reading(Entries& entries, Position through) {
  return reading_at(entries, entries.seek_before(key_of(through) + '\0'));
}

Position first_recorded_after(const Contents& contents, Time time) {
  return first_where(contents, {.to = contents.head},
                     [&](const Record& record) { return record.recorded() > time; });
}

}  // namespace

void put_reading(Writes& writes, Position position, Time time) {
  writes.put(Family::kState, key_of(position), format_time(time));
}

std::map<Position, Time> missing_readings(const Contents& contents, Time now) {
  std::map<Position, Time> found;
  if (contents.recorded <= now) return found;
  RecordReader records(contents.database);
  Position next = first_recorded_after(contents, now);
  Time earliest = next == Position{1} ? Time::min() : Record(records.line(next - 1)).recorded();
  Entries readings = contents.database.entries(Family::kState);
  if (const auto last = last_reading(readings, contents.head); last && last->position >= next) {
    next = last->position + 1;
    if (last->time <= now) earliest = std::max(earliest, last->time);
  }
  const std::string source = own_source(contents.id);
  for (; next <= contents.head.load(); next = next + 1) {
    const json::View event = Record(records.line(next)).event();
    if (event["source"].string() != source) continue;
    // An event may be about an earlier time, so only one that keeps the order counts.
    const auto time = parse_rfc3339(event["time"].string());
    if (time && *time >= earliest && *time <= now) earliest = found[next] = *time;
  }
  return found;
}

RecordTimes::RecordTimes(const Contents& contents, Time now)
    : contents_(contents), now_(now), readings_(contents.database.entries(Family::kState)) {}

std::optional<Time> RecordTimes::of(const Record& record) {
  if (record.position() < from_ || record.position() > through_) find_reading(record.position());
  const Time recorded = record.recorded();
  if (reading_ && *reading_ < recorded && was_ahead(through_)) return reading_;
  return recorded <= now_ ? std::optional(recorded) : std::nullopt;
}

void RecordTimes::find_reading(Position from) {
  auto found = first_reading(readings_, from);
  while (found && found->time > now_) found = reading_at(readings_, readings_.next());
  if (found && found->position > contents_.head.load()) found.reset();
  from_ = from;
  through_ = found ? found->position : kLastPosition;
  reading_ = found ? std::optional(found->time) : std::nullopt;
}

// The clock stepped back before this reading: either it had been ahead, or it fell behind. A `recorded` that
// is still in the future settles that. Otherwise the side of the step that lasted longer is believed, so that
// one boot in 1970 does not move the whole history there.
bool RecordTimes::was_ahead(Position reading) {
  RecordReader records(contents_.database);
  const Time peak = Record(records.line(reading)).recorded();
  if (peak > now_) return true;
  const auto [known, is_new] = was_ahead_.try_emplace(peak, false);
  if (!is_new) return known->second;
  const auto first = first_reading(readings_, first_recorded_after(contents_, peak - Duration(1)));
  const auto last = last_reading(readings_, first_recorded_after(contents_, peak) - 1);
  if (!first || !last || first->time >= peak) return false;
  const Time since = Record(records.line(first_recorded_after(contents_, first->time))).recorded();
  return known->second = last->time - first->time >= peak - since;
}

}  // namespace donelog::store
