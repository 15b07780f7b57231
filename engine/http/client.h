#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "engine/base/file.h"
#include "engine/base/time.h"
#include "engine/http/message.h"
#include "engine/http/parser.h"

namespace donelog::http {

// The connection ended before the whole response came. The request may or may not have taken effect.
class Disconnected : public Error {
 public:
  Disconnected() : Error(Code::kUnavailable, "the connection was lost") {}
};

// The server neither sent nor took a byte for too long.
class Silence : public Error {
 public:
  Silence() : Error(Code::kUnavailable, "the server does not answer") {}
};

// Sees a successful response each time that it has grown, and erases from its body what it has dealt with.
// Returns whether to go on.
using BodySink = std::function<bool(Response& so_far)>;

struct ExchangeOptions {
  Duration silence = 30s;  // The longest wait for the server's next byte.
  std::stop_token stop;    // Ends the connection.
  BodySink sink;           // With none, the body is collected.
  // Called after each such silence, in place of throwing Silence. It throws unless the server is just busy.
  std::function<void()> probe;
};

// A blocking HTTP/1.1 client on one connected stream socket.
class Client {
 public:
  explicit Client(Fd socket);
  Client(Client&&) = default;
  Client& operator=(Client&&) = default;
  virtual ~Client() = default;

  // Sends `request` and returns its response, whatever the status. Throws Disconnected or Silence.
  Response exchange(const Request& request, const ExchangeOptions& options = {});

  // Whether the last exchange ran to its end and left the connection open.
  bool is_reusable() const { return is_reusable_; }
  int socket() const { return socket_.get(); }

 private:
  void send(std::string_view bytes, const ExchangeOptions& options);
  void receive(const ExchangeOptions& options);

  Fd socket_;
  Parser parser_;
  std::unique_ptr<char[]> buffer_;  // Never cleared, so that a short reply touches one page of it.
  std::size_t buffered_ = 0;
  bool is_reusable_ = true;
};

}  // namespace donelog::http
