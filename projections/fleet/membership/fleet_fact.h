#pragma once

// What the log can say about a fleet's members and its sender. Each fact is one event, and is about its
// writer.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/log/log.h"
#include "projections/tasks/model/fact.h"

namespace donelog {

enum class FleetStep {
  kJoined,
  kCaughtUp,    // It was restored, and now has what the shared stream held of its lost events.
  kClaimed,     // It asks to be the sender of `term`.
  kBegan,       // Its claim met no rival, and has taken effect.
  kHandedOver,  // It sends no more, and `to` is the sender of `term`.
  kYielded,     // It gives up `term`. The intent of each wake that it sent precedes this.
  kLeft,       // It sends its own wakes, until it joins again. That joining gives up the `term` that it held.
  kTwinHeard,  // Another store writes under its id.
};

constexpr auto names_of(FleetStep /*unused*/) {
  return std::to_array<std::string_view>(
      {"joined", "caught_up", "claimed", "began", "handed_over", "yielded", "left", "twin_heard"});
}

struct FleetFact {
  FleetStep step{};
  std::string fleet;
  std::string machine;
  std::vector<std::string> earlier;   // The writers that this store was before its restores.
  std::optional<std::uint64_t> term;  // Each choice of a sender is one past the highest that was known.
  std::string to;                     // A writer.
  Ref ref;
  Time time;
};

Event to_event(const FleetFact& fact);

// Nothing if the record is not one of donelog's fleet events.
std::optional<FleetFact> to_fleet_fact(const Record& record);

// The id of the store that a writer or a source belongs to.
std::string store_of(std::string_view writer);

// The names of a fleet's machines, for a reader of the log that uses no projection.
class MachineNames {
 public:
  explicit MachineNames(Log& log);

  // The name that a source's store last joined under, or else its id. None outside a fleet.
  std::optional<std::string> of(const std::string& source) const;

 private:
  std::map<std::string, std::string> names_;
};

}  // namespace donelog
