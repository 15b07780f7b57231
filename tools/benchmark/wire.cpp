#include "tools/benchmark/wire.h"

#include <array>
#include <stdexcept>

#include <fmt/core.h>
#include <hiredis/hiredis.h>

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

}  // namespace

std::string post_request(std::string_view path, std::string_view body, std::string_view type) {
  return fmt::format("POST {} HTTP/1.1\r\nhost: x\r\ncontent-type: {}\r\ncontent-length: {}\r\n\r\n{}", path,
                     type, body.size(), body);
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

Wire::Wire(Server server, const std::string& socket, int status)
    : socket_(http::connect_to(socket)),
      status_line_("HTTP/1.1 " + std::to_string(status)),
      redis_(server == Server::kRedis ? redisReaderCreate() : nullptr, redisReaderFree) {
  if (!socket_) throw system_error("cannot connect to " + socket);
}

void Wire::send(std::string_view bytes) const {
  if (!write_all(fd(), bytes)) throw system_error("cannot send");
}

void Wire::read_more() {
  std::array<char, 16 * 1024> block;
  const std::size_t size = read_some(fd(), "the server", block);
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
  // A receipt is one flat object and a newline.
  for (std::size_t end = 0; (end = buffer_.find("}\n")) != std::string::npos; ++replies) {
    if (!buffer_.starts_with(status_line_)) throw std::runtime_error(buffer_);
    buffer_.erase(0, end + 2);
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
