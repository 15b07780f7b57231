#pragma once

#include <string>

#include "engine/client/connection.h"
#include "projections/fleet/relay/endpoint.h"

namespace donelog {

// The relay endpoint of a store, through its owner. Each call rides out the owner's death, and none undoes a
// stop.
class RemoteEndpoint final : public relay::RelayEndpoint {
 public:
  explicit RemoteEndpoint(Connection& connection) : connection_(connection) {}

  std::vector<relay::Mark> trail() override;
  void rewind(std::uint64_t sequence) override;
  relay::OutboundBatch take(std::uint64_t room) override;
  relay::Received receive(const relay::InboundBatch& arrivals) override;
  // It may return false before the timeout, so that a hung owner can be told from a quiet log.
  bool wait(std::optional<Position> head, Duration timeout, std::stop_token stop) override;

 private:
  Connection& connection_;
};

}  // namespace donelog
