#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/client/route.h"
#include "projections/fleet/relay/endpoint.h"

namespace donelog {

struct RewindBody {
  std::optional<std::uint64_t> sequence;
};
BOOST_DESCRIBE_STRUCT(RewindBody, (), (sequence))

struct TakeBody {
  std::uint64_t room = 0;
};
BOOST_DESCRIBE_STRUCT(TakeBody, (), (room))

// Arrivals go as this on one line, and then each message's bytes, which need not be JSON.
struct ArrivalsHead {
  relay::InboundBatch arrivals;
  std::vector<std::uint64_t> sizes;
};
BOOST_DESCRIBE_STRUCT(ArrivalsHead, (), (arrivals, sizes))

struct RelayWaitBody {
  std::optional<Position> head;
  Duration timeout{};
};
BOOST_DESCRIBE_STRUCT(RelayWaitBody, (), (head, timeout))

struct RelayWaitReply {
  bool news = false;
};
BOOST_DESCRIBE_STRUCT(RelayWaitReply, (), (news))

inline constexpr Route<kPost, Nothing, std::vector<relay::Mark>> kTrailRoute{"/v1/relay/trail"};
inline constexpr Route<kPost, RewindBody, Nothing> kRewindRoute{"/v1/relay/rewind"};
inline constexpr Route<kPost, TakeBody, relay::OutboundBatch> kTakeRoute{"/v1/relay/take"};
inline constexpr Route<kPost, Custom, relay::Received> kReceiveRoute{"/v1/relay/receive"};
inline constexpr Route<kPost, RelayWaitBody, RelayWaitReply> kRelayWaitRoute{"/v1/relay/wait"};

}  // namespace donelog
