#pragma once

// When records were really committed. `recorded` never decreases, so once the clock has been ahead, it stays
// ahead on every later record until the clock catches up. Each commit meanwhile saves a reading of the clock
// beside the log, and a record that is ahead takes the time of the next reading.

#include <map>
#include <optional>

#include "engine/store/contents.h"

namespace donelog::store {

// Saves that the clock read `time` when the records through `position` had been committed.
void put_reading(Writes& writes, Position position, Time time);

// The readings that the newest records lack, as far as the times of the store's own events give them. A store
// that was restored from an export has none, nor has one that was written by version 0.1.0.
std::map<Position, Time> missing_readings(const Contents& contents, Time now);

// It must not outlive the contents. Asking in ascending order is fastest.
class RecordTimes {
 public:
  RecordTimes(const Contents& contents, Time now);

  // Nothing if the record is dated after now, and no reading follows it.
  std::optional<Time> of(const Record& record);
  // The same, with now for one that is not known.
  Time at_most(const Record& record) { return of(record).value_or(now_); }

 private:
  void find_reading(Position from);
  bool was_ahead(Position reading);

  const Contents& contents_;
  Time now_;
  Entries readings_;
  // The reading for the records from `from_` through `through_`, if there is one.
  Position from_{1};
  Position through_{};
  std::optional<Time> reading_;
  std::map<Time, bool> was_ahead_;  // By the `recorded` that the clock stepped back from.
};

}  // namespace donelog::store
