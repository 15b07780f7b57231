#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <string>
#include <tuple>

#include "engine/log/log.h"
#include "projections/tasks/model/debt.h"
#include "projections/tasks/model/vocabulary.h"

namespace donelog {

// Counts the tries at sending a wake in a whole log, each once however many tasks it carried. Any thread may
// use it.
class WakeCounter {
 public:
  using ByOutcome = std::array<std::uint64_t, names_of(Outcome{}).size()>;

  // `log` must outlive it.
  explicit WakeCounter(Log& log) : log_(log) {}

  // Reads only the outcomes that are new since the last call.
  ByOutcome read();

 private:
  Log& log_;
  std::mutex mutex_;
  Position seen_{};
  std::tuple<std::string, Outcome, Time> last_;  // One try's events are adjacent, and agree in these.
  ByOutcome counts_{};
};

}  // namespace donelog
