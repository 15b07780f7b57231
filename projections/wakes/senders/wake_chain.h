#pragma once

// A sender that starts the collector under `run` gets a wake for that run's ending, and so on for ever. So
// the runner tells the sender how many wakes in a row have come about like that, and the sender's `run`
// records it.

#include <cstdint>

#include "engine/process/child.h"

namespace donelog {

inline constexpr const char* kChainVariable = "DONELOG_WAKE_CHAIN";

// For the sender of a wake whose `Wake::chain` is `chain`.
Variable chain_variable(std::uint32_t chain);

// The `Start::chain` of the calling process: 0 unless it is part of a sender. An agent gives its commands
// another session and another stdin, so the tasks that a collector dispatches are no part of it.
std::uint32_t own_chain();

}  // namespace donelog
