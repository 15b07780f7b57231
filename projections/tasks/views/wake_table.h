#pragma once

// What the `tasks` projection keeps of each wake, and of each collector's pace.

#include <string>
#include <vector>

#include "engine/log/log.h"
#include "engine/subscription/projection.h"
#include "projections/tasks/model/task.h"
#include "projections/tasks/model/wake_pacing.h"

namespace donelog {

// One task's part in a wake.
struct WakePart {
  std::string task;
  std::vector<Position> intents;  // Of the latest try. They cite its endings.
  Round round{};
  std::string collector;
  bool took_token = false;
  Step step{};               // The latest.
  Stamp stamp;               // Of that step.
  bool is_replaced = false;  // A later wake has taken some of its endings.
};

// Reads a part's intents from the log.
std::vector<Moved> intents_of(Log& log, const WakePart& part);

// These two write it. `moved` is a step of a try.
void apply_to_wake(const Fact& fact, const Moved& moved, State& state);
// Changes the count of the tasks that a collector has in a queue of retries.
void count_retries(State& state, Queue queue, const std::string& collector, std::int64_t more);

class WakeTable {
 public:
  explicit WakeTable(const State& state) : state_(state) {}

  // Empty for a wake that is not known.
  std::vector<WakePart> parts_of(const std::string& wake) const;
  // The ids of wakes that have an intent and no outcome: those of this writer, or all.
  std::vector<std::string> in_flight(std::string_view writer = {}) const;
  Backoffs backoffs(std::string_view collector) const;
  Bucket bucket(std::string_view collector) const;

 private:
  const State& state_;
};

}  // namespace donelog
