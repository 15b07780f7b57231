#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/subscription/cursors.h"

namespace donelog {

// A delivery but for its records. A fetch that accepts this type gets it as a line, and then theirs.
inline constexpr std::string_view kDeliveryLinesType = "application/x-ndjson";
struct DeliveryHead {
  std::string receipt;
  bool standby = false;
  bool done = false;
};
BOOST_DESCRIBE_STRUCT(DeliveryHead, (), (receipt, standby, done))

struct ReleaseBody {
  std::string holder;
};
BOOST_DESCRIBE_STRUCT(ReleaseBody, (), (holder))

struct SeekBody {
  std::optional<Position> position;
};
BOOST_DESCRIBE_STRUCT(SeekBody, (), (position))

struct RetryBody {
  std::vector<Position> positions;
};
BOOST_DESCRIBE_STRUCT(RetryBody, (), (positions))

struct RetryReply {
  std::uint64_t retried = 0;
};
BOOST_DESCRIBE_STRUCT(RetryReply, (), (retried))

}  // namespace donelog
