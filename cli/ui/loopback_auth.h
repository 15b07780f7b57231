#pragma once

// Every user of the machine, and every site in their browsers, can reach a loopback port. So each path starts
// with a random token. A cookie would not do: browsers send it to all ports of a host.

#include <cstdint>
#include <string>

#include "engine/base/file.h"
#include "engine/http/message.h"

namespace donelog::ui {

class LoopbackAuth {
 public:
  // Listens on 127.0.0.1. With port 0 the kernel picks one. Throws kUnavailable.
  explicit LoopbackAuth(std::uint16_t port);

  Fd take_listener() { return std::move(listener_); }
  // It holds the token.
  const std::string& address() const { return address_; }

  // Throws a Refusal with 403 unless the request has the token, names a loopback host, and comes from the
  // page itself. Any thread may call it.
  void admit(const http::Request& request) const;

 private:
  Fd listener_;
  std::string prefix_;
  std::string address_;
};

// Forbids a browser to load anything from elsewhere, to run inline code, and to frame, keep or cite the page.
void add_protections(http::Response& response);

}  // namespace donelog::ui
