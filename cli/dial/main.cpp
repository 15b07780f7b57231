// donelog-dial URL joins the socket on its stdin to a server, and ends with that socket. It passes nothing on
// until the server's certificate is verified. If it cannot connect, it answers in the server's place.

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <thread>

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "cli/protocol/loopback.h"
#include "cli/protocol/server_address.h"
#include "engine/base/file.h"
#include "engine/base/time.h"
#include "engine/http/message.h"

namespace donelog {
namespace {

// The client tries again after such an error, so this sets its pace.
[[noreturn]] void refuse_for_now(const std::string& cause) {
  std::this_thread::sleep_for(200ms);
  throw http::Refusal(503, cause);
}

Fd connect_to_host(const ServerAddress& server) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int failure = getaddrinfo(server.host.c_str(), server.port.c_str(), &wanted, &found))
    refuse_for_now(gai_strerror(failure));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, freeaddrinfo);
  int failure = 0;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    if (!server.is_tls && !is_loopback(*each->ai_addr)) {
      throw Error(Code::kUnavailable,
                  server.url() + " is not on this machine, and the token would travel in the clear",
                  "Nothing was sent. Start DONELOG_URL with https.");
    }
    Fd socket(::socket(each->ai_family, SOCK_STREAM, 0));
    const int on = 1;
    setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    // An address that swallows packets must leave time for the next.
    const int retries = each->ai_next != nullptr ? 1 : 6;
    setsockopt(socket.get(), IPPROTO_TCP, TCP_SYNCNT, &retries, sizeof retries);
    if (connect(socket.get(), each->ai_addr, each->ai_addrlen) == 0) return socket;
    failure = errno;
  }
  refuse_for_now(std::strerror(failure));
}

// Puts TLS on top of `plain`.
BIO* secured(BIO* plain, const ServerAddress& server) {
  SSL_CTX* context = SSL_CTX_new(TLS_client_method());
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  if (const char* own = std::getenv(kCaFileVariable); own == nullptr) {
    SSL_CTX_set_default_verify_paths(context);
  } else if (SSL_CTX_load_verify_file(context, own) != 1) {
    throw Error(Code::kUnavailable, fmt::format("cannot read a certificate from {}", own),
                "DONELOG_CA_FILE must name a file of them, as PEM.");
  }
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  // Else a read that finds only a session ticket would block.
  SSL_CTX_clear_mode(context, SSL_MODE_AUTO_RETRY);
  BIO* link = BIO_push(BIO_new_ssl(context, /*client=*/1), plain);
  SSL* tls = nullptr;
  BIO_get_ssl(link, &tls);
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), server.host.c_str()) != 1) {
    if (SSL_set1_host(tls, server.host.c_str()) != 1)
      throw Error(Code::kInvalid, "the URL's host is no name");
    SSL_set_tlsext_host_name(tls, server.host.c_str());
  }
  ERR_clear_error();
  if (BIO_do_handshake(link) == 1) return link;
  if (const long verdict = SSL_get_verify_result(tls); verdict != X509_V_OK) {
    throw Error(Code::kUnavailable,
                fmt::format("the certificate of {} is not trusted: {}", server.url(),
                            X509_verify_cert_error_string(verdict)),
                "Nothing was sent. It must be valid for that host. To trust a certificate of your own, name "
                "its file in DONELOG_CA_FILE.");
  }
  if (ERR_GET_REASON(ERR_peek_error()) == SSL_R_WRONG_VERSION_NUMBER)
    throw Error(Code::kUnavailable, server.url() + " does not speak TLS",
                "For a server with no certificate, start DONELOG_URL with http.");
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  refuse_for_now(
      fmt::format("the TLS handshake failed: {}", reason != nullptr ? reason : "the connection was lost"));
}

void pump(BIO* link, int socket) {
  std::array<char, 16 * 1024> block{};
  std::array<pollfd, 2> sources{{{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = socket, .events = POLLIN}}};
  while (poll(sources.data(), sources.size(), BIO_pending(link) > 0 ? 0 : -1) >= 0) {
    if (sources[1].revents != 0 || BIO_pending(link) > 0) {
      const int size = BIO_read(link, block.data(), block.size());
      if (size <= 0 && BIO_should_retry(link) == 0) return;
      if (size > 0 && !write_all(STDIN_FILENO, {block.data(), static_cast<std::size_t>(size)})) return;
    } else if (sources[0].revents != 0) {
      const auto size = static_cast<int>(read(STDIN_FILENO, block.data(), block.size()));
      if (size <= 0) return;
      // A server that has stopped reading may have said why, and the next read finds that.
      if (BIO_write(link, block.data(), size) != size) sources[0].fd = -1;
    }
  }
}

void dial(std::string_view url) {
  std::signal(SIGPIPE, SIG_IGN);
  // Any step may block for minutes, long after the client has given up.
  std::thread([] {
    pollfd client{.fd = STDIN_FILENO};
    while (poll(&client, 1, -1) <= 0) {
    }
    _exit(0);
  }).detach();
  const ServerAddress server = parse_server_url(url);
  const Fd socket = connect_to_host(server);
  BIO* plain = BIO_new_socket(socket.get(), BIO_NOCLOSE);
  pump(server.is_tls ? secured(plain, server) : plain, socket.get());
}

}  // namespace
}  // namespace donelog

int main(int count, char** words) {
  if (count != 2 || isatty(STDIN_FILENO) != 0 || words[1][0] == '-') {
    std::fputs("donelog-dial is not run directly. Set DONELOG_URL, and run donelog.\n", stderr);
    return 2;
  }
  try {
    donelog::dial(words[1]);
  } catch (const std::exception& failure) {
    std::string answer;
    donelog::http::append_response(answer, donelog::http::error_response(failure), {.keep_alive = false});
    std::ignore = donelog::write_all(STDIN_FILENO, answer);
  }
  _exit(0);
}
