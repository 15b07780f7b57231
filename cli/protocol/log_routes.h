#pragma once

#include <string_view>

#include <boost/describe/class.hpp>

#include "engine/base/error.h"
#include "engine/log/record.h"

namespace donelog {

inline constexpr std::string_view kStructuredType = "application/cloudevents+json";
inline constexpr std::string_view kBatchType = "application/cloudevents-batch+json";
inline constexpr std::string_view kLinesType = "application/x-ndjson";
inline constexpr std::string_view kEventStreamType = "text/event-stream";

struct HeadReply {
  Position head{};
};
BOOST_DESCRIBE_STRUCT(HeadReply, (), (head))

struct WaitReply {
  bool matched = false;
  Position after{};  // For the next wait, if none matched: no record up to here does.
};
BOOST_DESCRIBE_STRUCT(WaitReply, (), (matched, after))

}  // namespace donelog
