#pragma once

#include <cstdint>

namespace donelog::simulation {

// What runs have been through.
struct Tally {
  std::uint64_t kills = 0;  // Of the owner.
  std::uint64_t power_cuts = 0;
  std::uint64_t runner_kills = 0;
  std::uint64_t refusals = 0;  // Requests that a failing disk turned away.
  std::uint64_t groups = 0;    // Of task requests.
  std::uint64_t failed_groups = 0;
  std::uint64_t records = 0;
  std::uint64_t wakes = 0;
  std::uint64_t merges = 0;  // Of those, the wakes that replaced several.
  std::uint64_t escalations = 0;
  std::uint64_t reopenings = 0;
  std::uint64_t clock_returns = 0;
  std::uint64_t parked = 0;
  std::uint64_t redactions = 0;
  std::uint64_t archived = 0;  // Records.
  std::uint64_t rebuilds = 0;
  std::uint64_t digest = 0;  // Of every step and file operation of the last run.
};

// Runs the real store, projections, cursors, task service and runner on a failing machine, as `seed` decides,
// and checks every promise after each crash. Throws at the first that is broken.
// One task begins with `backlog` open endings.
void simulate(std::uint64_t seed, Tally& tally, int backlog = 0);

}  // namespace donelog::simulation
