#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "engine/base/error.h"
#include "projections/fleet/relay/stream.h"

namespace donelog::relay {

// What ends a session when the stream is not as it was.
Error stream_changed();

// Decides what each message of the stream is worth to a store that has read up to some place.
//
// A publisher leaves out what it has seen in the stream, so its message is in order only after the one that
// it follows. If the stream has lost that one, every reader passes over the message, its publisher included,
// who therefore publishes both again. No order among a publisher's tries is assumed of the server.
class Reader {
 public:
  // `stream` must outlive it.
  Reader(Stream& stream, const Mark& place) : stream_(stream), place_(place) {}

  const Mark& place() const { return place_; }

  // Whether the stream has that message.
  bool holds(const Mark& mark);

  // The messages that are new, with any that the stream lacks between them, and moves the place.
  // Throws kUnavailable if the stream has lost the place, or the consumer has skipped a message.
  InboundBatch sift(Reading reading);

  // One message that was read before.
  InboundBatch again(std::uint64_t sequence);

 private:
  std::optional<std::int64_t> stamp_at(std::uint64_t sequence, const Mark& later);

  Stream& stream_;
  Mark place_;
  std::map<std::uint64_t, std::int64_t> recent_;  // Marks, by sequence number.
};

}  // namespace donelog::relay
