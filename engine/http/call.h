#pragma once

#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/time.h"
#include "engine/http/message.h"

namespace donelog::http {

// A request that has a thread and its connection to itself, so its handler may block.
// The handler fills `response`, and may then stream the body with `write`. If it throws before the first
// write, the error is the response; after that, the stream is cut short, which a client can tell.
class Call {
 public:
  // `stall` is the longest that the client may pause in taking a response that is not streamed.
  Call(int socket, const Request& request, std::stop_token stop, Duration stall)
      : socket_(socket), request_(request), stop_(std::move(stop)), stall_(stall) {}

  const Request& request() const { return request_; }
  // Fires when the client hangs up or the server shuts down.
  const std::stop_token& stop() const { return stop_; }
  int socket() const { return socket_; }

  // Sends more of the body, and blocks while the client is behind. The first write sends the header too,
  // even with no bytes. Throws kUnavailable once `stop` has fired or the client is gone.
  void write(std::string_view bytes);

  // For the router: ends the exchange, and returns whether the connection can serve another.
  bool finish();
  bool fail(Response refusal);

  std::vector<std::string> arguments;  // What stood for each {name} in the route's path, decoded.
  Response response;

 private:
  bool flush();
  bool send(std::string_view left) const;

  int socket_;
  const Request& request_;
  std::stop_token stop_;
  Duration stall_;
  std::string output_;
  bool is_streaming_ = false;
};

}  // namespace donelog::http
