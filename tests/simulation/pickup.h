#pragma once

#include "tests/simulation/world.h"

namespace donelog::simulation {

// One pass of the real runner with a scripted sender. Unless the world is calm, the runner, the owner or the
// power may fail before and after each claim, send and report.
void run_pickup(World& world, const std::string& collector, bool is_sender_down = false);

// The team dev is the lead's, and the person gets escalations.
inline constexpr std::array kCollectors{"pickup", "lead", "person"};
WakePolicy policy_of(const std::string& collector);

}  // namespace donelog::simulation
