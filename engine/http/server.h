#pragma once

#include <cstddef>
#include <memory>

#include "engine/base/file.h"
#include "engine/base/time.h"
#include "engine/http/router.h"

namespace donelog::http {

struct Limits {
  std::size_t header_bytes = 256 * 1024;      // 431
  std::size_t body_bytes = 16 * 1024 * 1024;  // 413
  // Held for all connections together. Past it, requests over 64 KiB get 503.
  std::size_t buffered_bytes = 128 * 1024 * 1024;
  std::size_t connections = 4096;  // 503
  // The longest pause within a request (408), or in taking a reply that is not streamed.
  Duration stall = 30s;
};

// An HTTP/1.1 server. One thread reads every connection, and serves the routes that ask for that; other
// requests go to workers. A connection's requests are served, and answered, in order.
class Server {
 public:
  // Starts to serve a listening, non-blocking stream socket. `router` must outlive the server.
  Server(Fd listener, const Router& router, const Limits& limits = {});
  // Fires every call's stop token, waits for the handlers, and closes every connection.
  ~Server();

  // For how long there has been no connection. Any thread may ask.
  Duration idle_for() const;

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace donelog::http
