#include "engine/http/call.h"

#include <poll.h>

#include <fmt/core.h>

#include "engine/http/socket.h"

namespace donelog::http {
namespace {

Error client_is_gone() {
  return {Code::kUnavailable, "the client is gone"};
}

}  // namespace

void Call::write(std::string_view bytes) {
  constexpr std::size_t kDearToCopy = 32 * 1024;  // Dearer than two more sends.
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
  const bool is_chunk = chunked && !bytes.empty();
  if (is_chunk) output_ += fmt::format("{:x}\r\n", bytes.size());
  if (bytes.size() < kDearToCopy) {
    output_ += bytes;
  } else if (!flush() || !send(bytes)) {
    throw client_is_gone();
  }
  if (is_chunk) output_ += "\r\n";
  if (!flush()) throw client_is_gone();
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
  if (is_streaming_) return request_.method == "HEAD" && finish();
  response = std::move(refusal);
  return finish();
}

bool Call::flush() {
  const bool sent = send(output_);
  output_.clear();
  return sent;
}

bool Call::send(std::string_view left) const {
  // A stream holds one page, and a follower may rightly be frozen. A whole response may be large.
  const Duration patience = is_streaming_ ? Duration::max() : stall_;
  while (send_some(socket_, left) && !left.empty() && wait_for(socket_, POLLOUT, patience, stop_)) {
  }
  return left.empty();
}

}  // namespace donelog::http
