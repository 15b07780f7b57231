#pragma once

#include <string_view>

#include <boost/describe/class.hpp>

#include "engine/base/error.h"
#include "engine/client/route.h"
#include "engine/log/log.h"
#include "engine/log/record.h"

namespace donelog {

inline constexpr std::string_view kStructuredType = "application/cloudevents+json";
inline constexpr std::string_view kBatchType = "application/cloudevents-batch+json";
inline constexpr std::string_view kLinesType = "application/x-ndjson";
inline constexpr std::string_view kEventStreamType = "text/event-stream";

// What an event stream sends once it has sent all that was there. Its data is empty, so that a reader who
// takes each `data: ` line for a record is right.
inline constexpr std::string_view kCaughtUpEvent = "event: caught-up\ndata:\n";

struct HeadReply {
  Position head{};
};
BOOST_DESCRIBE_STRUCT(HeadReply, (), (head))

struct WaitReply {
  bool matched = false;
  Position after{};  // For the next wait, if none matched: no record up to here does.
};
BOOST_DESCRIBE_STRUCT(WaitReply, (), (matched, after))

inline constexpr Route<kPost, Custom, Custom> kAppendRoute{"/v1/events"};
inline constexpr Route<kGet, Custom, Custom> kReadRoute{"/v1/events"};
inline constexpr Route<kGet, Custom, WaitReply> kWaitRoute{"/v1/wait"};
inline constexpr Route<kGet, NamePage, std::vector<StreamRow>> kStreamsRoute{"/v1/streams"};
inline constexpr Route<kGet, NamePage, std::vector<TypeRow>> kTypesRoute{"/v1/types"};
inline constexpr Route<kGet, Custom, HeadReply> kHeadRoute{"/v1/head"};

}  // namespace donelog
