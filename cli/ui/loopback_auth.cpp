#include "cli/ui/loopback_auth.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <openssl/crypto.h>

#include "engine/base/text.h"

namespace donelog::ui {
namespace {

constexpr std::size_t kTokenBytes = 16;
constexpr auto kHosts = std::to_array<std::string_view>({"127.0.0.1", "localhost", "[::1]"});

// The port may be any, since a tunnel changes it. It is the name that gives DNS rebinding away.
bool is_loopback(std::string_view host) {
  const std::size_t colon = host.rfind(':');
  if (colon != std::string_view::npos && parse_number(host.substr(colon + 1))) host = host.substr(0, colon);
  return std::ranges::count(kHosts, host) > 0;
}

void refuse_unless(bool is_met, const char* message) {
  if (!is_met) throw http::Refusal(403, message, "Open the whole address that donelog ui printed.");
}

}  // namespace

LoopbackAuth::LoopbackAuth(std::uint16_t port)
    : listener_(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
      prefix_(fmt::format("/{}/", random_hex(kTokenBytes))) {
  const int on = 1;
  sockaddr_in place{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* general = reinterpret_cast<sockaddr*>(&place);
  socklen_t size = sizeof place;
  const int fd = listener_.get();
  if (!listener_ || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 || bind(fd, general, size) != 0 ||
      listen(fd, SOMAXCONN) != 0 || getsockname(fd, general, &size) != 0) {
    throw system_error(fmt::format("cannot listen on 127.0.0.1:{}", port), Code::kUnavailable,
                       "Choose another --port, or --port 0 for any that is free.");
  }
  address_ = fmt::format("http://127.0.0.1:{}{}", ntohs(place.sin_port), prefix_);
}

void LoopbackAuth::admit(const http::Request& request) const {
  const std::string host = lower_case(request.fields.find("host").value_or(""));
  refuse_unless(is_loopback(host), "the page is served only to a loopback address");
  // A browser names the origin of every request that could change something.
  const auto origin = request.fields.find("origin");
  refuse_unless(origin ? *origin == "http://" + host : request.method == "GET",
                "the request does not come from the page");
  refuse_unless(request.target.size() >= prefix_.size() &&
                    CRYPTO_memcmp(request.target.data(), prefix_.data(), prefix_.size()) == 0,
                "the address lacks the token of this run of donelog ui");
}

void add_protections(http::Response& response) {
  response.fields.add("content-security-policy",
                      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                      "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
                      "require-trusted-types-for 'script'; trusted-types 'none'");
  response.fields.add("cache-control", "no-store");
  response.fields.add("cross-origin-opener-policy", "same-origin");
  response.fields.add("cross-origin-resource-policy", "same-origin");
  response.fields.add("referrer-policy", "no-referrer");
  response.fields.add("x-content-type-options", "nosniff");
}

}  // namespace donelog::ui
