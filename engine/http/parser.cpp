#include "engine/http/parser.h"

#include <optional>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace donelog::http {

class Parser::Reader {
 public:
  virtual ~Reader() = default;
  virtual std::size_t feed(std::string_view bytes) = 0;
  virtual void reset() = 0;

  Message message;
  bool has_begun = false;
  bool has_header = false;
  bool is_done = false;
};

namespace {

namespace beast = boost::beast;
using Failure = beast::error_code;
using Text = beast::string_view;

// Nothing here decodes a body, and its coded bytes must not pass for its content. The statuses are those of
// RFC 9112, 6.1 and 6.3, and of RFC 9110, 15.5.16.
void refuse_codings(const Request& request, std::string_view transfer, std::string_view content) {
  constexpr const char* kHint = "Send the body uncompressed, with a Content-Length or only chunked.";
  if (!transfer.empty() && (transfer != ",chunked" || !request.is_http_1_1)) {
    throw Refusal(request.is_http_1_1 && transfer.ends_with(",chunked") ? 501 : 400,
                  fmt::format("the Transfer-Encoding {} cannot be read", in_quotes(transfer.substr(1))),
                  kHint);
  }
  if (content.empty()) return;
  throw Refusal(415, fmt::format("the Content-Encoding {} cannot be read", in_quotes(content.substr(1))),
                kHint);
}

// Adds the codings that a field lists, each after a comma, but for `ignored`.
void add_codings(std::string& codings, std::string_view field, std::string_view ignored = {}) {
  for (const std::string_view piece : split(field, ',')) {
    const std::string coding = lower_case(trim(piece));
    if (!coding.empty() && coding != ignored) codings.append(1, ',').append(coding);
  }
}

// Fills one message.
template <bool IsRequest>
class Filler final : public beast::http::basic_parser<IsRequest> {
 public:
  explicit Filler(Message& message) : message_(message) {}

 private:
  void on_request_impl(beast::http::verb, Text method, Text target, int version, Failure&) override {
    message_.method.assign(method.data(), method.size());
    message_.target.assign(target.data(), target.size());
    message_.is_http_1_1 = version >= 11;
  }
  void on_response_impl(int status, Text, int, Failure&) override { message_.status = status; }
  void on_field_impl(beast::http::field field, Text name, Text value, Failure&) override {
    if (this->is_header_done()) return;  // A trailer must not pass for a header.
    message_.fields.add(name, value);
    if (field == beast::http::field::transfer_encoding) add_codings(transfer_codings_, value);
    if (field == beast::http::field::content_encoding) add_codings(content_codings_, value, "identity");
  }
  void on_header_impl(Failure&) override {
    if (IsRequest) refuse_codings(message_, transfer_codings_, content_codings_);
    message_.keep_alive = message_.is_http_1_1 && this->keep_alive();
  }
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Failure&) override {}
  std::size_t on_body_impl(Text bytes, Failure&) override {
    message_.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }
  void on_chunk_header_impl(std::uint64_t, Text, Failure&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, Text bytes, Failure& failure) override {
    return on_body_impl(bytes, failure);
  }
  void on_finish_impl(Failure&) override {}

  Message& message_;
  std::string transfer_codings_;
  std::string content_codings_;
};

template <bool IsRequest>
class BeastReader final : public Parser::Reader {
 public:
  BeastReader(std::size_t header_limit, std::uint64_t body_limit)
      : header_limit_(header_limit), body_limit_(body_limit) {
    reset();
  }

  std::size_t feed(std::string_view bytes) override {
    if (is_done || bytes.empty()) return 0;
    Failure failure;
    const std::size_t taken = filler_->put(boost::asio::const_buffer(bytes.data(), bytes.size()), failure);
    const bool wants_more = failure == beast::http::error::need_more;
    if (failure == beast::http::error::body_limit) {
      throw Refusal(413, fmt::format("the request's body is over the limit of {} bytes", body_limit_),
                    "Send it in smaller parts.");
    }
    // Beast's own limit misses a header that arrives in pieces, and a chunk's size line that never ends.
    if (failure == beast::http::error::header_limit ||
        message.fields.text().size() + (wants_more ? bytes.size() - taken : 0) > header_limit_) {
      throw Refusal(431, fmt::format("the request's header is over the limit of {} bytes", header_limit_));
    }
    if (failure && !wants_more) throw Refusal(400, "not valid HTTP/1.1: " + failure.message());
    has_begun = true;
    has_header = filler_->is_header_done();
    is_done = filler_->is_done();
    return taken;
  }

  void reset() override {
    message.clear();
    has_begun = has_header = is_done = false;
    filler_.emplace(message);
    filler_->eager(true);
    filler_->header_limit(static_cast<std::uint32_t>(header_limit_));
    filler_->body_limit(body_limit_);
  }

 private:
  std::size_t header_limit_;
  std::uint64_t body_limit_;
  std::optional<Filler<IsRequest>> filler_;
};

}  // namespace

Parser::Parser(Kind kind, std::size_t header_limit, std::uint64_t body_limit) {
  if (kind == Kind::kRequest) {
    reader_ = std::make_unique<BeastReader<true>>(header_limit, body_limit);
  } else {
    reader_ = std::make_unique<BeastReader<false>>(header_limit, body_limit);
  }
}

Parser::Parser(Parser&&) noexcept = default;
Parser& Parser::operator=(Parser&&) noexcept = default;
Parser::~Parser() = default;

std::size_t Parser::feed(std::string_view bytes) {
  return reader_->feed(bytes);
}

bool Parser::has_begun() const {
  return reader_->has_begun;
}

bool Parser::has_header() const {
  return reader_->has_header;
}

bool Parser::is_done() const {
  return reader_->is_done;
}

Message& Parser::message() {
  return reader_->message;
}

void Parser::reset() {
  reader_->reset();
}

std::string_view reason_phrase(int status) {
  return beast::http::obsolete_reason(static_cast<beast::http::status>(status));
}

}  // namespace donelog::http
