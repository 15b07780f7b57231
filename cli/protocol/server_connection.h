#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/protocol/server_address.h"
#include "engine/client/connection.h"

namespace donelog {

// A store that is reached through `donelog serve`.
struct Server {
  ServerAddress address;
  std::function<std::string()> token;  // It throws only when asked, so that an ending can still be saved.
  std::vector<std::string> trust;      // The variables that tell OpenSSL which certificates to trust.
};

// A connection to a server. Over the network each socket goes through a donelog-dial, so that this program
// needs neither TLS nor a resolver.
class ServerConnection final : public Connection {
 public:
  explicit ServerConnection(Server server, Duration patience = kDefaultPatience)
      : Connection(patience), server_(std::move(server)) {}

 private:
  Fd connect_if_running() override { return {}; }
  std::unique_ptr<http::Client> connect(http::Instant deadline) override;
  void sign(http::Request& request) const override;
  Error unreachable(const std::string& cause) const override;
  Error hung(const http::Client& client) const override;

  Server server_;
};

}  // namespace donelog
