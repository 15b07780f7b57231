#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/base/error.h"
#include "engine/client/route.h"
#include "projections/fleet/relay/spans.h"

namespace donelog {

inline constexpr std::size_t kMaxImportLines = 10'000;  // In one request.

struct RejectedLine {
  std::uint64_t line = 0;
  Code error{};
  std::string message;
  std::string hint;
};
BOOST_DESCRIBE_STRUCT(RejectedLine, (), (line, error, message, hint))

struct ImportReply {
  std::uint64_t added = 0;
  std::uint64_t duplicates = 0;
  std::vector<RejectedLine> rejected;
  relay::Spans spans;  // Where the other lines' events are, in the order of the lines.
};
BOOST_DESCRIBE_STRUCT(ImportReply, (), (added, duplicates, rejected, spans))

// About a file whose rows got their ids from their content.
struct SharedRowsRequest {
  relay::Spans spans;  // Where its rows are. The first span starts with its first row.
  bool add = false;
};
BOOST_DESCRIBE_STRUCT(SharedRowsRequest, (), (spans, add))

// Of the rows that were taken for another file's: those still without an event of their own, and those that
// have now been given one.
struct SharedRows {
  std::uint64_t shared = 0;
  std::uint64_t added = 0;
};
BOOST_DESCRIBE_STRUCT(SharedRows, (), (shared, added))

inline constexpr Route<kPost, Custom, ImportReply> kImportRoute{"/v1/imports"};
inline constexpr Route<kPost, SharedRowsRequest, SharedRows> kSharedRowsRoute{
    "/v1/imports/shared"};  // Long work.

}  // namespace donelog
