#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include "engine/base/file.h"
#include "engine/http/parser.h"
#include "engine/http/socket.h"

namespace donelog::http {

// The server's state for one connection.
struct Peer {
  enum class Phase {
    kReading,
    kWorking,   // A worker has the socket, the parser's request and `output`.
    kClosing,   // Nothing more is read. It closes once `output` is sent.
    kDraining,  // Refused. What it still sends is dropped, since a close would hide the answer from it.
  };

  Fd socket;
  Parser parser;
  Phase phase = Phase::kReading;
  std::string input;                // Received, and not yet taken by the parser.
  std::string output;               // Not yet sent.
  std::optional<Response> refusal;  // To follow the replies to earlier requests.
  std::stop_source stop{std::nostopstate};

  std::uint32_t watched = 0;        // Its epoll events.
  std::size_t charged = 0;          // Its share of the buffered bytes.
  std::optional<Instant> deadline;  // When it counts as stalled.
  std::uint64_t answered_in = 0;    // The number of a group, until it is heard from again.
  bool is_touched = false;          // It is to be settled at the end of this turn.
  bool was_invited = false;         // This request has had its 100 Continue.
};

}  // namespace donelog::http
