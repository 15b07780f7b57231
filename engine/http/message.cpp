#include "engine/http/message.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "engine/base/enums.h"
#include "engine/base/text.h"
#include "engine/http/parser.h"
#include "engine/json/codec.h"
#include "engine/json/conflict.h"

namespace donelog::http {
namespace {

constexpr std::size_t kKeptBytes = 16 * 1024;

// Removes the first field from `text`, and returns its name and value.
std::pair<std::string_view, std::string_view> take_field(std::string_view& text) {
  const std::size_t colon = text.find(':');
  const std::size_t end = text.find('\r', colon);
  const std::pair field(text.substr(0, colon), text.substr(colon + 2, end - colon - 2));
  text.remove_prefix(end + 2);
  return field;
}

void append_length(std::string& out, std::size_t length) {
  out += "content-length: ";
  append_number(out, length);
  out += "\r\n\r\n";
}

int status_of(Code code) {
  switch (code) {
    case Code::kNotFound:
      return 404;
    case Code::kInvalid:
      return 400;
    case Code::kConflict:
      return 409;
    case Code::kUnauthenticated:
      return 401;
    case Code::kForbidden:
      return 403;
    case Code::kDamaged:
      return 500;
    case Code::kUnavailable:
    case Code::kStopped:
      break;
  }
  return 503;
}

}  // namespace

void Fields::add(std::string_view name, std::string_view value) {
  if (value.find('\r') != std::string_view::npos || value.find('\n') != std::string_view::npos) {
    throw Error(Code::kInvalid, fmt::format("the {} header holds a line break", name));
  }
  const auto start = static_cast<std::ptrdiff_t>(text_.size());
  text_ += name;
  std::transform(text_.begin() + start, text_.end(), text_.begin() + start,
                 [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; });
  text_.append(": ").append(value).append("\r\n");
}

std::optional<std::string_view> Fields::find(std::string_view name) const {
  for (std::string_view rest = text_; !rest.empty();) {
    if (const auto field = take_field(rest); field.first == name) return field.second;
  }
  return std::nullopt;
}

void Fields::for_each(const std::function<void(std::string_view, std::string_view)>& visit) const {
  for (std::string_view rest = text_; !rest.empty();) std::apply(visit, take_field(rest));
}

void Fields::clear() {
  recycle(text_);
}

std::string Message::media_type() const {
  const std::string_view type = fields.find("content-type").value_or("");
  return lower_case(trim(type.substr(0, type.find(';'))));
}

void Message::clear() {
  method.clear();
  recycle(target);
  status = 200;
  fields.clear();
  recycle(body);
  keep_alive = is_http_1_1 = true;
}

void recycle(std::string& buffer) {
  buffer.clear();
  if (buffer.capacity() > kKeptBytes) buffer.shrink_to_fit();
}

void append_request(std::string& out, const Request& request) {
  out.append(request.method).append(" ").append(request.target);
  out += request.is_http_1_1 ? " HTTP/1.1\r\n" : " HTTP/1.0\r\n";
  if (!request.fields.find("host")) out += "host: localhost\r\n";
  if (!request.keep_alive) out += "connection: close\r\n";
  out += request.fields.text();
  append_length(out, request.body.size());
  out += request.body;
}

void append_response_start(std::string& out, const Response& response, bool keep_alive) {
  out += "HTTP/1.1 ";
  append_number(out, static_cast<std::uint64_t>(response.status));
  out.append(" ").append(reason_phrase(response.status)).append("\r\n").append(response.fields.text());
  if (!keep_alive) out += "connection: close\r\n";
}

void append_response(std::string& out, const Response& response, const Request& request) {
  append_response_start(out, response, request.keep_alive);
  if (response.status == 204) {
    out += "\r\n";  // It may not state a length.
    return;
  }
  append_length(out, response.body.size());
  if (request.method != "HEAD") out += response.body;
}

void set_json(Response& response, std::string_view json_text, int status) {
  response.status = status;
  response.fields.add("content-type", kJson);
  response.body.assign(json_text) += '\n';
}

Response json_response(std::string_view json_text, int status) {
  Response response;
  set_json(response, json_text, status);
  return response;
}

Refusal::Refusal(int status, const std::string& message, std::string hint)
    : Error(status == 503 ? Code::kUnavailable : Code::kInvalid, message, std::move(hint)), status_(status) {}

std::string error_json(const Error& error) {
  json::Object body;
  body.add("error", error.code()).add("message", error.what()).add("hint", error.hint());
  if (error.remedy() != Remedy::kNone) body.add("remedy", error.remedy());
  if (error.conflict()) json::add_conflict(body, *error.conflict());
  return body.text();
}

std::optional<Error> parse_error_json(std::string_view text) {
  const json::View error(trim(text));
  const auto code = from_name<Code>(error["error"].string());
  if (!code) return std::nullopt;
  if (auto conflict = json::conflict_in(error))
    return Error(std::move(*conflict), error["message"].string(), error["hint"].string());
  const Remedy remedy = from_name<Remedy>(error["remedy"].string()).value_or(Remedy::kNone);
  return Error(*code, error["message"].string(), remedy).with_hint(error["hint"].string());
}

Response error_response(const std::exception& failure) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&failure)) {
    Response response = json_response(error_json(*refusal), refusal->status());
    if (response.status == 503) response.fields.add("retry-after", "1");
    return response;
  }
  const auto* known = dynamic_cast<const Error*>(&failure);
  const Error error = known != nullptr ? *known : Error(Code::kUnavailable, failure.what());
  return json_response(error_json(error), status_of(error.code()));
}

void check_response(const Response& response) {
  if (response.status / 100 == 2) return;
  const auto error = parse_error_json(response.body);
  if (!error) throw Error(Code::kUnavailable, fmt::format("the server answered {}", response.status));
  if (response.fields.find("retry-after")) throw Refusal(response.status, error->what(), error->hint());
  throw Error(*error);
}

}  // namespace donelog::http
