#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/base/time.h"

namespace donelog::http {

// `text` as one segment of a path or one value in a query.
std::string percent_encode(std::string_view text);
// Nothing if a % is not followed by two hex digits.
std::optional<std::string> percent_decode(std::string_view text);

// Adds `name=value` to the query of `target`.
void add_parameter(std::string& target, std::string_view name, std::string_view value);
void add_parameter(std::string& target, std::string_view name, std::uint64_t value);

// The decoded segments of a target's path. Throws kInvalid.
std::vector<std::string> path_segments(std::string_view target);

// The segments of `path` that stand for the pattern's {names}, if it fits the pattern.
std::optional<std::vector<std::string>> match_path(const std::vector<std::string>& pattern,
                                                   const std::vector<std::string>& path);

// A target without its query.
std::string_view path_of(std::string_view target);

// The decoded query of a target. Each call throws kInvalid, naming the parameter, where it cannot be read.
class Parameters {
 public:
  // A parameter that is not among `known` is refused, since a misspelt filter would match too much.
  Parameters(std::string_view target, const std::vector<std::string_view>& known);

  // Each value of a parameter that may be repeated.
  std::vector<std::string> all(std::string_view name) const;

  std::optional<std::string> text(std::string_view name) const;
  std::optional<std::uint64_t> number(std::string_view name, std::uint64_t most = INT64_MAX) const;
  std::optional<Time> time(std::string_view name) const;
  std::optional<Duration> duration(std::string_view name) const;
  // True for `name` and `name=true`.
  bool flag(std::string_view name) const;

 private:
  std::vector<std::pair<std::string, std::string>> values_;
};

}  // namespace donelog::http
