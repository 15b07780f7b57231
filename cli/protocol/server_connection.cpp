#include "cli/protocol/server_connection.h"

#include <sys/socket.h>

#include <array>

#include <fmt/core.h>

#include "engine/process/detach.h"

namespace donelog {

std::unique_ptr<http::Client> ServerConnection::connect(http::Instant /*deadline*/) {
  if (server_.fault) throw Error(*server_.fault);
  if (!server_.address.socket.empty()) {
    Fd socket = http::connect_to(server_.address.socket);
    return socket ? std::make_unique<http::Client>(std::move(socket)) : nullptr;
  }
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw system_error("cannot make a socket");
  Fd ours(ends[0]);
  const Fd its(ends[1]);
  start_detached(std::array{sibling_program("donelog-dial"), server_.address.url()}, server_.trust, its);
  return std::make_unique<http::Client>(std::move(ours));
}

void ServerConnection::sign(http::Request& request) const {
  if (server_.address.socket.empty()) request.fields.add("host", server_.address.authority());
  request.fields.add("authorization", "Bearer " + server_.token);
}

Error ServerConnection::unreachable(const std::string& cause) const {
  return {Code::kUnavailable,
          fmt::format("cannot reach {} in {}: {}", server_.address.url(), format_duration(patience()),
                      cause.empty() ? "nothing listens there" : cause),
          "Check DONELOG_URL, and that `serve` is running there."};
}

Error ServerConnection::hung(const http::Client& /*client*/) const {
  return unreachable("it does not answer");
}

}  // namespace donelog
