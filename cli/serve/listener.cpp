#include "cli/serve/listener.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>

#include <fmt/core.h>

#include "cli/protocol/loopback.h"
#include "engine/http/socket.h"

namespace donelog::serve {
namespace {

// Any user may connect, since the token is what counts. The folder's mode can narrow that.
Fd listen_on_socket(const std::string& path) {
  if (struct stat old{}; lstat(path.c_str(), &old) == 0) {
    if (!S_ISSOCK(old.st_mode) || http::connect_to(path))
      throw Error(Code::kConflict,
                  path + (S_ISSOCK(old.st_mode) ? " is in use" : " exists, and is no socket"),
                  "Choose another path.");
    unlink(path.c_str());
  }
  const mode_t mask = umask(0111);
  Fd listener = http::listen_at(path);
  umask(mask);
  return listener;
}

}  // namespace

Fd listen_for(ServerAddress& address) {
  if (!address.socket.empty()) return listen_on_socket(address.socket);
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int failure = getaddrinfo(address.host.c_str(), address.port.c_str(), &wanted, &found))
    throw Error(Code::kInvalid, fmt::format("cannot find {}: {}", address.host, gai_strerror(failure)),
                "Give an address of this machine.");
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, freeaddrinfo);
  // Of a name's addresses, more clients can reach IPv4.
  while (found->ai_family != AF_INET && found->ai_next != nullptr) found = found->ai_next;
  if (!address.is_tls && !is_loopback(*found->ai_addr)) {
    throw Error(Code::kInvalid, address.authority() + " is not loopback, so tokens would travel in the clear",
                "Give --tls-cert and --tls-key, or listen on 127.0.0.1 or a Unix socket.");
  }

  Fd listener(socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  // A connection inherits the last two.
  const int on = 1;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(listener.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  setsockopt(listener.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (bind(listener.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    const Code code = errno == EADDRINUSE ? Code::kConflict : Code::kUnavailable;
    throw system_error("cannot listen at " + address.authority(), code, "Choose another address or port.");
  }
  std::array<char, NI_MAXSERV> port{};
  getsockname(listener.get(), found->ai_addr, &found->ai_addrlen);
  getnameinfo(found->ai_addr, found->ai_addrlen, nullptr, 0, port.data(), port.size(), NI_NUMERICSERV);
  address.port = port.data();
  return listener;
}

}  // namespace donelog::serve
