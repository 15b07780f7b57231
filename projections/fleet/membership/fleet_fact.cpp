#include "projections/fleet/membership/fleet_fact.h"

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/json/codec.h"

namespace donelog {

BOOST_DESCRIBE_STRUCT(FleetFact, (), (fleet, machine, earlier, term, to))

namespace {

constexpr std::string_view kTypePrefix = "fleet.";

bool is_whole(const FleetFact& fact) {
  if (fact.step == FleetStep::kJoined) return !fact.fleet.empty() && !fact.machine.empty();
  if (fact.step == FleetStep::kHandedOver && !fact.to.starts_with(kOwnSourcePrefix)) return false;
  return fact.step == FleetStep::kCaughtUp || fact.step == FleetStep::kLeft ||
         fact.step == FleetStep::kTwinHeard || fact.term > 0U;
}

}  // namespace

Event to_event(const FleetFact& fact) {
  return Event(Draft{.id = fact.ref.id,
                     .source = fact.ref.source,
                     .type = std::string(kTypePrefix).append(name_of(fact.step)),
                     .time = fact.time,
                     .data = {json::encode(fact, json::Empty::kOmit)}});
}

std::optional<FleetFact> to_fleet_fact(const Record& record) {
  const json::View event = record.event();
  const std::string type = record.type();
  const Ref ref{event["source"].string(), event["id"].string()};
  if (!ref.source.starts_with(kOwnSourcePrefix) || !type.starts_with(kTypePrefix)) return std::nullopt;
  const auto step = from_name<FleetStep>(std::string_view(type).substr(kTypePrefix.size()));
  if (!step) return std::nullopt;
  try {
    auto fact = json::decode<FleetFact>(event["data"]);
    fact.step = *step;
    if (!is_whole(fact)) throw Error(Code::kInvalid, "its data lacks a member");
    fact.ref = ref;
    fact.time = parse_rfc3339(event["time"].string()).value_or(Time{});
    return fact;
  } catch (const Error& error) {
    // Skipping a fleet event that cannot be read could leave two machines sending.
    throw Error(Code::kDamaged,
                fmt::format("the fleet event at position {} cannot be read: {}", number(record.position()),
                            error.what()),
                Remedy::kUpgrade);
  }
}

std::string store_of(std::string_view writer) {
  return std::string(source_of(writer).substr(kOwnSourcePrefix.size()));
}

MachineNames::MachineNames(Log& log) {
  for_each_record(log, {.filter = {.types = {"fleet.joined"}}, .archive = ArchiveUse::kNone},
                  [&](const Record& record) {
                    if (const auto joined = to_fleet_fact(record))
                      names_[joined->ref.source] = joined->machine;
                  });
}

std::optional<std::string> MachineNames::of(const std::string& source) const {
  if (names_.empty()) return std::nullopt;
  const auto found = names_.find(source);
  return found != names_.end() ? found->second : store_of(source);
}

}  // namespace donelog
