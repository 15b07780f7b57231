#pragma once

#include "engine/client/route.h"
#include "projections/fleet/election/membership.h"

namespace donelog {

inline constexpr Route<kGet, Nothing, FleetView> kFleetRoute{"/v1/fleet"};
inline constexpr Route<kPost, Join, FleetView> kJoinRoute{"/v1/fleet/join"};
inline constexpr Route<kPost, Nothing, FleetView> kLeaveRoute{"/v1/fleet/leave"};
inline constexpr Route<kPost, CaughtUp, Nothing> kCaughtUpRoute{"/v1/fleet/caught-up"};
inline constexpr Route<kPost, ChooseSender, FleetView> kChooseSenderRoute{"/v1/fleet/sender"};

}  // namespace donelog
