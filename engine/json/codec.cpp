#include "engine/json/codec.h"

#include <charconv>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace donelog::json::detail {

void refuse_value(std::string_view name, std::string_view wanted) {
  throw Error(Code::kInvalid, fmt::format("{} must be {}", name, wanted));
}

void refuse_choice(std::string_view name, std::span<const std::string_view> choices) {
  refuse_value(name, "one of " + join(std::vector<std::string>(choices.begin(), choices.end()), ", "));
}

void refuse_member(std::string_view name) {
  throw Error(Code::kInvalid, fmt::format("there is no field named {}", in_quotes(name)),
              "Check its spelling.");
}

void write_scalar(std::string& out, bool value) {
  out += value ? "true" : "false";
}

void write_scalar(std::string& out, std::uint64_t value) {
  append_number(out, value);
}

void write_scalar(std::string& out, std::int64_t value) {
  out += std::to_string(value);
}

void write_scalar(std::string& out, double value) {
  out += fmt::format("{}", value);
}

void write_scalar(std::string& out, const std::string& value) {
  append_string(out, value);
}

void write_scalar(std::string& out, Time value) {
  append_string(out, format_time(value));
}

void write_scalar(std::string& out, Duration value) {
  append_string(out, format_duration(value));
}

void write_scalar(std::string& out, const Raw& value) {
  out += value.text.empty() ? std::string_view("null") : value.text;
}

void write_name(std::string& out, std::string_view name) {
  out.append(out.back() == '{' ? "\"" : ",\"").append(name).append("\":");
}

void read_scalar(View in, std::string_view name, bool& value) {
  if (in.kind() != Kind::kBoolean) refuse_value(name, "true or false");
  value = in.text() == "true";
}

void read_scalar(View in, std::string_view name, double& value) {
  const std::string_view text = in.text();
  if (std::from_chars(text.begin(), text.end(), value).ec != std::errc{}) refuse_value(name, "a number");
}

void read_scalar(View in, std::string_view name, std::string& value) {
  if (in.kind() != Kind::kString) refuse_value(name, "a string");
  value = in.string();
}

void read_scalar(View in, std::string_view name, Time& value) {
  const auto time = parse_rfc3339(in.string());
  if (!time) refuse_value(name, "a time in RFC 3339 form, such as \"2026-07-03T14:05:00Z\"");
  value = *time;
}

void read_scalar(View in, std::string_view name, Duration& value) {
  if (in.kind() != Kind::kString) refuse_value(name, "a duration such as \"30s\"");
  value = parse_duration(in.string());
}

std::uint64_t read_unsigned(View in, std::string_view name, std::uint64_t most) {
  const auto value = parse_number(in.text());
  if (!value || *value > most) refuse_value(name, fmt::format("a whole number from 0 to {}", most));
  return *value;
}

std::int64_t read_signed(View in, std::string_view name, std::int64_t most) {
  const bool negative = in.text().starts_with('-');
  const auto size = parse_number(in.text().substr(negative ? 1 : 0));
  if (!size || *size > static_cast<std::uint64_t>(most)) refuse_value(name, "a whole number");
  return static_cast<std::int64_t>(*size) * (negative ? -1 : 1);
}

}  // namespace donelog::json::detail
