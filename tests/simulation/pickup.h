#pragma once

#include "tests/simulation/world.h"

namespace donelog::simulation {

// One pass of the real runner with a scripted sender. Unless the world is calm, the runner, the owner or the
// power may fail before and after each claim, send and report.
void run_pickup(World& world, bool is_sender_down = false);

}  // namespace donelog::simulation
