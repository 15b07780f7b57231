#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/log/log.h"
#include "engine/subscription/cursors.h"
#include "projections/fleet/relay/spans.h"
#include "projections/secrets/secrets.h"

namespace donelog::relay {

struct Packed {
  std::string events;          // A CloudEvents batch, or empty.
  Spans spans;                 // Their positions.
  Spans passed;                // Records that are not to be published.
  std::vector<Parked> parked;  // Those of them that could not be, and those that go cut short. Undated.
};

// Packs the first records of `wanted`, in order, as `RelayEndpoint::take` describes.
Packed pack(Log& log, const Spans& wanted, std::uint64_t room, const Secrets& secrets);

}  // namespace donelog::relay
