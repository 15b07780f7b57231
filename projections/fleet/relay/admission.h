#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/log/local_log.h"
#include "engine/subscription/cursors.h"
#include "projections/fleet/relay/spans.h"
#include "projections/secrets/secrets.h"

namespace donelog::relay {

struct Admitted {
  Spans present;  // Where the log has the events, new or not.
  std::uint64_t added = 0;
  std::vector<Parked> refused;  // Each under its message's sequence number. Undated.
};

// Appends the events of the messages in order, the facts of each request atomically. An event is refused if
// it is invalid, holds a sealed key, has another event's id, or is a fact that the rules cannot read.
// `heard_as_own` is as in `LocalEndpoint::Neighbours`.
Admitted admit(LocalLog& log, std::span<const InboundMessage> messages, const Secrets& secrets,
               const std::function<void(const Event&)>& heard_as_own);

}  // namespace donelog::relay
