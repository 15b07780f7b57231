#include "engine/http/target.h"

#include <algorithm>

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/pchars.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace donelog::http {
namespace {

namespace urls = boost::urls;

// `target` with escapes for what curl sends as it was typed, such as brackets and Korean text.
std::string escaped(std::string_view target) {
  constexpr auto kPlain = urls::pchars + urls::grammar::lut_chars("/?%");
  std::string text;
  for (const char c : target) {
    kPlain(c) ? text += c : text += percent_encode(std::string_view(&c, 1));
  }
  return text;
}

urls::url_view parse_target(const std::string& text) {
  const auto url = text.starts_with('/') ? urls::parse_origin_form(text) : urls::parse_absolute_uri(text);
  if (!url) {
    throw Error(Code::kInvalid, fmt::format("{} is not a path with a query", in_quotes(text)),
                "Write a percent sign as %25.");
  }
  return *url;
}

[[noreturn]] void refuse(std::string_view name, std::string_view value, std::string_view wanted) {
  throw Error(Code::kInvalid, fmt::format("{} must be {}, not {}", name, wanted, in_quotes(value)));
}

}  // namespace

std::string percent_encode(std::string_view text) {
  return urls::encode(text, urls::unreserved_chars);
}

std::optional<std::string> percent_decode(std::string_view text) {
  const auto checked = urls::make_pct_string_view(text);
  return checked ? std::optional(checked->decode()) : std::nullopt;
}

void add_parameter(std::string& target, std::string_view name, std::string_view value) {
  target += target.find('?') == std::string::npos ? '?' : '&';
  target.append(name).append("=").append(percent_encode(value));
}

void add_parameter(std::string& target, std::string_view name, std::uint64_t value) {
  add_parameter(target, name, std::to_string(value));
}

std::vector<std::string> path_segments(std::string_view target) {
  const std::string text = escaped(target.substr(0, target.find('?')));
  const urls::url_view url = parse_target(text);
  std::vector<std::string> segments;
  for (const auto segment : url.encoded_segments()) segments.push_back(segment.decode());
  return segments;
}

Parameters::Parameters(std::string_view target, const std::vector<std::string_view>& known) {
  if (target.find('?') == std::string_view::npos) return;
  const std::string text = escaped(target);
  const urls::url_view url = parse_target(text);
  const urls::encoding_opts form(/*space_as_plus_=*/true);
  for (const auto parameter : url.encoded_params()) {
    if (parameter.key.empty() && !parameter.has_value) continue;
    std::string name = parameter.key.decode(form);
    if (std::ranges::find(known, name) == known.end()) {
      const std::string names = join(std::vector<std::string>(known.begin(), known.end()), ", ");
      throw Error(Code::kInvalid, fmt::format("there is no parameter named {}", in_quotes(name)),
                  fmt::format("This route takes {}.", names.empty() ? "none" : names));
    }
    values_.emplace_back(std::move(name), parameter.value.decode(form));
  }
}

std::vector<std::string> Parameters::all(std::string_view name) const {
  std::vector<std::string> found;
  for (const auto& [key, value] : values_) {
    if (key == name) found.push_back(value);
  }
  return found;
}

std::optional<std::string> Parameters::text(std::string_view name) const {
  std::vector<std::string> found = all(name);
  if (found.size() > 1) throw Error(Code::kInvalid, fmt::format("{} is given more than once", name));
  return found.empty() ? std::nullopt : std::optional(std::move(found[0]));
}

std::optional<std::uint64_t> Parameters::number(std::string_view name, std::uint64_t most) const {
  const auto value = text(name);
  if (!value) return std::nullopt;
  const auto parsed = parse_number(*value);
  if (!parsed || *parsed > most) refuse(name, *value, fmt::format("a whole number from 0 to {}", most));
  return parsed;
}

std::optional<Time> Parameters::time(std::string_view name) const {
  const auto value = text(name);
  if (!value) return std::nullopt;
  const auto parsed = parse_rfc3339(*value);
  if (!parsed) refuse(name, *value, "a time such as 2026-07-03T14:05:00Z (a zone's + is written %2B)");
  return parsed;
}

std::optional<Duration> Parameters::duration(std::string_view name) const {
  const auto value = text(name);
  return value ? std::optional(parse_duration(*value)) : std::nullopt;
}

bool Parameters::flag(std::string_view name) const {
  const std::string value = text(name).value_or("false");
  if (!value.empty() && value != "true" && value != "false") refuse(name, value, "true or false");
  return value != "false";
}

std::optional<std::vector<std::string>> match_path(const std::vector<std::string>& pattern,
                                                   const std::vector<std::string>& path) {
  if (pattern.size() != path.size()) return std::nullopt;
  std::vector<std::string> arguments;
  for (std::size_t i = 0; i < path.size(); ++i) {
    if (pattern[i].starts_with('{')) {
      arguments.push_back(path[i]);
    } else if (pattern[i] != path[i]) {
      return std::nullopt;
    }
  }
  return arguments;
}

std::string_view path_of(std::string_view target) {
  return target.substr(0, target.find('?'));
}

}  // namespace donelog::http
