#pragma once

// Finding a row's fields, and reading them as an event's attributes.

#include <string>
#include <string_view>
#include <vector>

#include "engine/json/json.h"

namespace donelog::cli {

// A JSON Pointer (RFC 6901), or the name of a field.
class Pointer {
 public:
  // Throws kInvalid.
  explicit Pointer(std::string text);

  const std::string& text() const { return text_; }
  const std::vector<std::string>& steps() const { return steps_; }
  // An absent value if the row has none there.
  json::View find(json::View row) const;

 private:
  std::string text_;
  std::vector<std::string> steps_;
};

// A string's content, or a number's digits. Throws kInvalid for any other kind, and calls it `what`.
std::string name_in(json::View value, std::string_view what);

// RFC 3339: as it is spelt if it is that already, and otherwise in UTC. It reads a date with the year first,
// and seconds, milliseconds, microseconds or nanoseconds since 1970. Throws kInvalid, naming any ambiguity.
std::string time_in(json::View value);

}  // namespace donelog::cli
