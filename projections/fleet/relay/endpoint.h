#pragma once

// A store's side of the relay. The store keeps its place in the fleet's stream, and which of its records it
// has seen there. It publishes whatever it has not seen there, so nothing echoes back, and a stream that has
// lost messages is filled again by any store that holds their events.

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/log/record.h"

namespace donelog::relay {

// The built-in cursors: one over the log, and one over the stream, whose positions are its sequence numbers.
inline constexpr std::string_view kOutCursor = "relay";
inline constexpr std::string_view kInCursor = "relay-in";

// The most bytes of events in a message, whatever the server takes. Two of these fit a request to the owner.
inline constexpr std::uint64_t kMaxBatchBytes = 6 * 1024 * 1024;

// Names one message. A stream that loses its tail gives the same numbers out again, at later times.
struct Mark {
  std::uint64_t sequence = 0;  // 0 is the place before the first message.
  std::int64_t stamp = 0;      // When the server stored it, in nanoseconds.
  bool operator==(const Mark&) const = default;
};
BOOST_DESCRIBE_STRUCT(Mark, (), (sequence, stamp))

struct Span {
  Position first{};
  Position last{};
};
BOOST_DESCRIBE_STRUCT(Span, (), (first, last))

// The next message to publish.
struct OutboundBatch {
  json::Raw events;         // A CloudEvents batch. Absent if the stream has every record through `head`.
  std::vector<Span> spans;  // Their positions.
  Position head{};
  // Set if they may have been in the stream before, which lost messages after this one.
  std::optional<std::uint64_t> refills;
  std::uint64_t parked = 0;        // Records that this call parked.
  std::vector<std::uint64_t> due;  // Messages to read again, since someone retried what was parked of them.
};
BOOST_DESCRIBE_STRUCT(OutboundBatch, (), (events, spans, head, refills, parked, due))

struct InboundMessage {
  Mark mark;
  std::string events;     // A CloudEvent or a batch, unchecked. Empty if there is nothing to append.
  std::vector<Span> own;  // In place of those: it is the batch that held these.
  std::optional<std::uint64_t> refills;  // As in the batch.
  std::string fault;                     // Why it is to be parked unread.
  bool is_lost = false;                  // The stream lacks it.
};
BOOST_DESCRIBE_STRUCT(InboundMessage, (), (mark, own, refills, fault, is_lost))

struct InboundBatch {
  // They follow this message, and the last is the store's new place. None for messages that are read again.
  std::optional<std::uint64_t> after;
  std::vector<InboundMessage> messages;
  std::uint64_t pending = 0;  // Messages that the stream holds after them.
};
BOOST_DESCRIBE_STRUCT(InboundBatch, (), (after, messages, pending))

struct Received {
  std::uint64_t added = 0;
  std::uint64_t parked = 0;
};
BOOST_DESCRIBE_STRUCT(Received, (), (added, parked))

// `LocalEndpoint` implements it in the owner, and a remote one over the socket. Every call is safe to repeat.
// Any may throw kUnavailable or kDamaged, and a remote one throws kStopped if the owner is stopped.
class RelayEndpoint {
 public:
  virtual ~RelayEndpoint() = default;

  // Messages that the store has read, newest first and ever further apart. The first is its place.
  // From this call on, the store lists the relay's cursors.
  virtual std::vector<Mark> trail() = 0;

  // Goes back to the newest message of the trail that is not after `sequence`, and forgets what it saw since.
  virtual void rewind(std::uint64_t sequence) = 0;

  // The oldest records that the store has not seen in the stream, in at most `room` bytes. The facts of one
  // request stay together if they fit, and else those of one task. What cannot go is parked.
  virtual OutboundBatch take(std::uint64_t room) = 0;

  // Appends the events, the facts of each request atomically, parks those that it cannot, and then moves the
  // place. Throws kConflict if the place is before `after`.
  virtual Received receive(const InboundBatch& arrivals) = 0;

  // Blocks until there is a record after `head` or something parked was retried, and returns true; or returns
  // false at the timeout or on `stop`. With no `head` it only waits for those two.
  virtual bool wait(std::optional<Position> head, Duration timeout, std::stop_token stop) = 0;
};

}  // namespace donelog::relay
