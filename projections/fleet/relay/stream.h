#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "projections/fleet/relay/endpoint.h"

namespace donelog::relay {

struct Message {
  Mark mark;     // Set by the stream.
  Mark follows;  // The last message that its publisher had read. It counts only if the stream still has that.
  std::optional<std::uint64_t> refills;  // As in the batch.
  std::string events;
};

struct Reading {
  std::vector<Message> messages;
  std::uint64_t pending = 0;  // Messages that the stream holds after them.
  bool is_resumed = false;    // The stream may have lost its tail between the last messages and these.
  bool is_idle = false;       // Nothing has come for some seconds.
};

// The fleet's stream of messages. One thread uses it, and any may ring. Each call but that may throw
// kUnavailable, after which the next must be `open`.
class Stream {
 public:
  virtual ~Stream() = default;

  // Connects, and creates the stream if there is none. From now on a call waits `patience` for the server.
  virtual void open(Duration patience) = 0;
  // The most bytes of events that a message can hold.
  virtual std::uint64_t room() const = 0;

  // The newest message, or the place before the first.
  virtual Mark last() = 0;
  virtual std::optional<Message> get(std::uint64_t sequence) = 0;
  // Returns its sequence number. After a throw it may yet be stored.
  virtual std::uint64_t publish(const Message& message) = 0;

  // Sets the store's durable consumer to deliver what comes after `sequence`.
  virtual void read_after(std::uint64_t sequence) = 0;
  // Blocks until there is something to tell, a ring or the timeout. A message may come twice.
  // It may tell the consumer that the store has all that earlier calls gave.
  virtual Reading next(Duration timeout) = 0;
  // Tells the consumer now that the store has all that `next` gave.
  virtual void acknowledge() = 0;
  // Ends the current wait in `next`, or else the next one.
  virtual void ring() = 0;
};

}  // namespace donelog::relay
