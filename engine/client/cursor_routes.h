#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/client/route.h"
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

struct ParkedQuery {
  Position after{};
  std::uint64_t limit = 1000;  // And no more than that.
};
BOOST_DESCRIBE_STRUCT(ParkedQuery, (), (after, limit))

inline constexpr Route<kGet, Nothing, std::vector<CursorStatus>> kListCursorsRoute{"/v1/cursors"};
inline constexpr Route<kPut, Subscription, Nothing> kOpenCursorRoute{"/v1/cursors/{name}"};
inline constexpr Route<kDelete, Nothing, Nothing> kDropCursorRoute{"/v1/cursors/{name}"};
inline constexpr Route<kPost, Fetch, Custom> kFetchRoute{"/v1/cursors/{name}/fetch"};
inline constexpr Route<kPost, Ack, Settled> kAckRoute{"/v1/cursors/{name}/ack"};
inline constexpr Route<kPost, Nack, Settled> kNackRoute{"/v1/cursors/{name}/nack"};
inline constexpr Route<kPost, ReleaseBody, Nothing> kReleaseRoute{"/v1/cursors/{name}/release"};
inline constexpr Route<kGet, ParkedQuery, std::vector<Parked>> kParkedRoute{"/v1/cursors/{name}/parked"};
inline constexpr Route<kPost, RetryBody, RetryReply> kRetryRoute{"/v1/cursors/{name}/retry"};
inline constexpr Route<kPost, SeekBody, Nothing> kSeekRoute{"/v1/cursors/{name}/seek"};

}  // namespace donelog
