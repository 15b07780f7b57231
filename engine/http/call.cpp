#include "engine/http/call.h"

#include <poll.h>

#include <fmt/core.h>

#include "engine/http/socket.h"

namespace donelog::http {

void Call::write(std::string_view bytes) {
  write_soon(bytes);
  if (!flush()) throw Error(Code::kUnavailable, "the client is gone");
}

void Call::write_soon(std::string_view bytes) {
  constexpr std::size_t kWorthASend = 32 * 1024;
  if (stop_.stop_requested()) throw Refusal(503, "the server is shutting down");
  // HTTP/1.0 has no chunks: its body ends with the connection.
  const bool chunked = request_.is_http_1_1;
  if (!std::exchange(is_streaming_, true)) {
    append_response_start(output_, response, request_.keep_alive);
    output_ += chunked ? "transfer-encoding: chunked\r\n\r\n" : "\r\n";
  }
  if (request_.method == "HEAD") {
    flush();
    throw Error(Code::kUnavailable, "the client wants only the header");
  }
  if (chunked && !bytes.empty()) {
    output_.append(fmt::format("{:x}\r\n", bytes.size())).append(bytes).append("\r\n");
  } else {
    output_ += bytes;
  }
  if (output_.size() >= kWorthASend && !flush()) throw Error(Code::kUnavailable, "the client is gone");
}

bool Call::finish() {
  if (!is_streaming_) {
    append_response(output_, response, request_);
  } else if (request_.is_http_1_1 && request_.method != "HEAD") {
    output_ += "0\r\n\r\n";
  }
  return flush() && request_.keep_alive;
}

bool Call::fail(Response refusal) {
  if (is_streaming_) return flush() && request_.method == "HEAD" && finish();
  response = std::move(refusal);
  return finish();
}

bool Call::flush() {
  std::string_view left = output_;
  // A stream holds one page, and a follower may rightly be frozen. A whole response may be large.
  const Duration patience = is_streaming_ ? Duration::max() : stall_;
  while (send_some(socket_, left) && !left.empty() && wait_for(socket_, POLLOUT, patience, stop_)) {
  }
  const bool sent = left.empty();
  output_.clear();
  return sent;
}

}  // namespace donelog::http
