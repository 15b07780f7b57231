#pragma once

#include <memory>
#include <string>

#include "cli/protocol/relay_settings.h"
#include "projections/fleet/relay/stream.h"

namespace donelog::cli {

std::string stream_name(const std::string& fleet);

// The fleet's stream in NATS JetStream, as the store `store_id` publishes to it and consumes it.
// It connects to nothing until it is opened.
std::unique_ptr<relay::Stream> nats_stream(const RelaySettings& settings, const std::string& store_id);

}  // namespace donelog::cli
