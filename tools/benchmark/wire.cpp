#include "tools/benchmark/wire.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <array>
#include <cstdlib>
#include <stdexcept>

#include <fmt/core.h>
#include <hiredis/hiredis.h>
#include <openssl/ssl.h>

#include "engine/base/text.h"
#include "engine/http/socket.h"

namespace donelog::bench {
namespace {

template <class... Words>
std::string redis_command(const char* format, Words... words) {
  char* bytes = nullptr;
  const int size = redisFormatCommand(&bytes, format, words...);
  std::string command(bytes, static_cast<std::size_t>(size));
  redisFreeCommand(bytes);
  return command;
}

Fd connect_on_loopback(std::uint64_t port) {
  Fd connected(socket(AF_INET, SOCK_STREAM, 0));
  const int on = 1;
  setsockopt(connected.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(static_cast<std::uint16_t>(port)),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return connect(connected.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0
             ? std::move(connected)
             : Fd();
}

// The header that bears the token in DONELOG_TOKEN_FILE, if that is set.
std::string authorization() {
  const char* path = std::getenv("DONELOG_TOKEN_FILE");
  return path == nullptr ? ""
                         : fmt::format("authorization: Bearer {}\r\n", trim(read_file(path, 4096).value()));
}

// Of the one that `bytes` start with, or 0 until it is whole. The last field gives the body's length or
// coding.
std::size_t size_of_reply(std::string_view bytes) {
  constexpr std::string_view kHeaderEnd = "\r\n\r\n";
  constexpr std::string_view kLastChunk = "\r\n0\r\n\r\n";
  const std::size_t header = bytes.find(kHeaderEnd);
  if (header == std::string_view::npos) return 0;
  const std::size_t value = bytes.rfind(' ', header) + 1;
  if (const auto length = parse_number(bytes.substr(value, header - value))) {
    const std::size_t size = header + kHeaderEnd.size() + *length;
    return size <= bytes.size() ? size : 0;
  }
  const std::size_t end = bytes.find(kLastChunk, header);
  return end == std::string_view::npos ? 0 : end + kLastChunk.size();
}

}  // namespace

std::string post_request(std::string_view path, std::string_view body, std::string_view type) {
  static const std::string token = authorization();
  return fmt::format("POST {} HTTP/1.1\r\nhost: x\r\n{}content-type: {}\r\ncontent-length: {}\r\n\r\n{}",
                     path, token, type, body.size(), body);
}

std::string append_request(Server server, std::string_view event) {
  if (server == Server::kRedis) return redis_command("XADD log * event %b", event.data(), event.size());
  return post_request("/v1/events", event, "application/cloudevents+json");
}

std::string follow_request(Server server) {
  // Redis runs both before it answers the first, so the answer shows that the read is waiting.
  if (server == Server::kRedis) return redis_command("PING") + redis_command("XREAD BLOCK 0 STREAMS log $");
  return "GET /v1/events?last=0 HTTP/1.1\r\nhost: x\r\naccept: text/event-stream\r\n\r\n";
}

Wire::Wire(Server server, const std::string& socket)
    : socket_(parse_number(socket) ? connect_on_loopback(*parse_number(socket)) : http::connect_to(socket)),
      redis_(server == Server::kRedis ? redisReaderCreate() : nullptr, redisReaderFree) {
  if (!socket_) throw system_error("cannot connect to " + socket);
  if (!parse_number(socket)) return;
  static SSL_CTX* const context = SSL_CTX_new(TLS_client_method());
  tls_.reset(SSL_new(context), SSL_free);
  SSL_clear_mode(tls_.get(),
                 SSL_MODE_AUTO_RETRY);  // Else a read that finds only a session ticket would block.
  SSL_set_fd(tls_.get(), fd());
  if (SSL_connect(tls_.get()) != 1) throw std::runtime_error("the TLS handshake failed");
}

void Wire::send(std::string_view bytes) const {
  if (tls_ ? SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size())) <= 0
           : !write_all(fd(), bytes))
    throw system_error("cannot send");
}

void Wire::read_more() {
  std::array<char, 16 * 1024> block;
  std::size_t size = 0;
  if (!tls_) {
    size = read_some(fd(), "the server", block);
  } else if (SSL_read_ex(tls_.get(), block.data(), block.size(), &size) != 1 &&
             SSL_get_error(tls_.get(), 0) == SSL_ERROR_WANT_READ) {
    return;
  }
  if (size == 0) throw std::runtime_error("the server hung up");
  buffer_.append(block.data(), size);
}

std::size_t Wire::receive() {
  read_more();
  std::size_t replies = 0;
  if (redis_) {
    redisReaderFeed(redis_.get(), buffer_.data(), buffer_.size());
    buffer_.clear();
    for (void* reply = nullptr; redisReaderGetReply(redis_.get(), &reply) == REDIS_OK && reply != nullptr;
         ++replies) {
      const std::unique_ptr<redisReply, void (*)(void*)> owned(static_cast<redisReply*>(reply),
                                                               freeReplyObject);
      if (owned->type == REDIS_REPLY_ERROR) throw std::runtime_error(owned->str);
    }
    return replies;
  }
  for (std::size_t size = 0; (size = size_of_reply(buffer_)) > 0; ++replies) {
    if (!buffer_.starts_with("HTTP/1.1 2")) throw std::runtime_error(buffer_);
    reply_.assign(buffer_, 0, size);
    buffer_.erase(0, size);
  }
  return replies;
}

void Wire::receive(std::size_t replies) {
  while (replies > 0) replies -= receive();
}

void Wire::await(std::string_view text) {
  while (buffer_.find(text) == std::string::npos) read_more();
  buffer_.clear();
}

}  // namespace donelog::bench
