#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "projections/markers/intake.h"
#include "projections/wakes/due/wakes.h"

namespace donelog {

// How the files of a dry run would change what a pass sends, had they been recorded.
class Forecast {
 public:
  void add(std::span<const Taken> batch);
  // `plan` less the tasks whose wakes the files call off, and with those for which they owe one.
  DueWakes amend(DueWakes plan, const WakePolicy& policy) const;

 private:
  std::vector<std::pair<std::string, std::string>> owed_;  // Each task, with its team.
  std::set<std::string> called_off_;
};

}  // namespace donelog
