#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "engine/base/file.h"

struct redisReader;  // NOLINT(readability-identifier-naming): hiredis names it.
struct ssl_st;       // NOLINT(readability-identifier-naming): OpenSSL names it.

namespace donelog::bench {

enum class Server { kDonelog, kRedis };

std::string post_request(std::string_view path, std::string_view body,
                         std::string_view type = "application/json");
// The bytes that append one event, and those that ask for the next to be appended.
std::string append_request(Server server, std::string_view event);
std::string follow_request(Server server);

// A connection that does as little as it can, the same for both servers. Any error in a reply throws.
class Wire {
 public:
  // `socket` is a path, or a port of 127.0.0.1 that speaks TLS.
  Wire(Server server, const std::string& socket);

  int fd() const { return socket_.get(); }
  void send(std::string_view bytes) const;
  // Reads once, and returns how many replies that completed.
  std::size_t receive();
  void receive(std::size_t replies);
  // The last of donelog's that was completed, with its header.
  std::string_view reply() const { return reply_; }
  // Reads until `text` has come, and drops what was read.
  void await(std::string_view text);

 private:
  void read_more();

  Fd socket_;
  std::shared_ptr<ssl_st> tls_;
  std::string buffer_;
  std::string reply_;
  std::unique_ptr<redisReader, void (*)(redisReader*)> redis_;
};

}  // namespace donelog::bench
