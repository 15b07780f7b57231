#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string_view>

#include "engine/base/error.h"
#include "projections/fleet/relay/endpoint.h"
#include "projections/fleet/relay/stream.h"

namespace donelog::relay {

// What a relay tells of itself. All are called, on the thread that runs it.
struct Observer {
  std::function<void()> on_reached;  // The stream is there. Nothing is exchanged until this has returned.
  std::function<void()> on_connected;
  std::function<void()> on_level;  // For the first time since it connected, it has read and published all.
  std::function<void(const Error&)> on_trouble;  // It will try again.
  // The stream lacks the store's place, so the relay goes back to the message after `sequence`.
  std::function<void(std::uint64_t sequence)> on_loss;
  std::function<void(std::string_view cursor, std::uint64_t count)> on_parked;
  // It has moved on, and its next step may take this long.
  std::function<void(Duration allowance)> on_step;
};

struct Totals {
  std::uint64_t published = 0;
  std::uint64_t received = 0;  // Events that were new to the store.
};

struct Relay {
  RelayEndpoint& endpoint;
  RelayEndpoint& lookout;  // The same store's, for a second thread to wait on.
  Stream& stream;
  Observer observer;
  // Return once the store and the stream have each other's events, and give up after a few failures in a row.
  bool once = false;

  // Exchanges events until `stop`, trying again after each kUnavailable. It publishes only when it has read
  // to the end of the stream, and one message at a time. Throws kStopped if the owner is stopped.
  Totals run(const std::stop_token& stop) const;
};

}  // namespace donelog::relay
