#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/error.h"
#include "engine/json/json.h"

namespace donelog::http {

inline constexpr std::string_view kJson = "application/json";

// Header fields, kept as they go on the wire. Names are in lower case.
class Fields {
 public:
  // Throws kInvalid if `value` holds a line break.
  void add(std::string_view name, std::string_view value);
  // The first field of that name.
  std::optional<std::string_view> find(std::string_view name) const;
  void for_each(const std::function<void(std::string_view name, std::string_view value)>& visit) const;

  const std::string& text() const { return text_; }
  void clear();

 private:
  std::string text_;
};

// A request or a response.
struct Message {
  std::string method;  // Of a request.
  std::string target;  // Of a request: the path and the query, still percent-encoded.
  int status = 200;    // Of a response.
  Fields fields;
  std::string body;
  bool keep_alive = true;
  bool is_http_1_1 = true;

  // The content type in lower case, without its parameters. Empty if there is none.
  std::string media_type() const;
  // Empties it for reuse. It keeps its memory, unless that is large.
  void clear();
};
using Request = Message;
using Response = Message;

// Empties a buffer that is to be reused, and frees its memory if that is large.
void recycle(std::string& buffer);

// Adds `request` to `out` as it goes on the wire.
void append_request(std::string& out, const Request& request);
// Adds the start of a response to `out`: all but the field that frames its body, and the blank line.
void append_response_start(std::string& out, const Response& response, bool keep_alive);
// Adds the whole of `response` to `out`, as the answer to `request`.
void append_response(std::string& out, const Response& response, const Request& request);

// Makes `response` one line of JSON.
void set_json(Response& response, std::string_view json_text, int status = 200);
Response json_response(std::string_view json_text, int status = 200);

// An error that has a status of its own. With 503 it means that nothing was done, and asks for a retry.
class Refusal : public Error {
 public:
  Refusal(int status, const std::string& message, std::string hint = {});
  int status() const { return status_; }

 private:
  int status_;
};

// {"error":CODE,"message":…,"hint":…} with any "remedy", and back. The latter gives nothing for any other
// text.
std::string error_json(const Error& error);
std::optional<Error> parse_error_json(std::string_view text);

// The response that reports `failure`.
Response error_response(const std::exception& failure);
// Unless `response` is a success, throws the error that it reports: a Refusal if it asks for a retry.
void check_response(const Response& response);

}  // namespace donelog::http
