#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <boost/describe/class.hpp>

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

}  // namespace donelog
