#include "cli/protocol/server_connection.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>

#include <fmt/core.h>

#include "engine/process/detach.h"

namespace donelog {
namespace {

// It waits for its donelog-dial, since a container's first process often reaps no orphans.
class DialedClient final : public http::Client {
 public:
  DialedClient(Fd socket, pid_t dial) : Client(std::move(socket)), dial_(dial) {}
  DialedClient(const DialedClient&) = delete;
  ~DialedClient() override {
    shutdown(socket(), SHUT_RDWR);
    while (waitpid(dial_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }

 private:
  pid_t dial_;
};

}  // namespace

std::unique_ptr<http::Client> ServerConnection::connect(http::Instant /*deadline*/) {
  server_.token();  // So that a missing one is named before any wait.
  if (!server_.address.socket.empty()) {
    Fd socket = http::connect_to(server_.address.socket);
    return socket ? std::make_unique<http::Client>(std::move(socket)) : nullptr;
  }
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw system_error("cannot make a socket");
  Fd ours(ends[0]);
  const Fd its(ends[1]);
  const pid_t dial =
      start_apart(std::array{sibling_program("donelog-dial"), server_.address.url()}, server_.trust, its);
  return std::make_unique<DialedClient>(std::move(ours), dial);
}

void ServerConnection::sign(http::Request& request) const {
  if (server_.address.socket.empty()) request.fields.add("host", server_.address.authority());
  request.fields.add("authorization", "Bearer " + server_.token());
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
