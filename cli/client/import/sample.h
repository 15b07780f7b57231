#pragma once

#include <cstdint>
#include <optional>

#include "engine/base/error.h"
#include "engine/json/json.h"

namespace donelog::cli {

// Tells from its first rows whether a file is JSON. Some lines of CSV, of prose or of a binary file are JSON
// by chance, such as 42 or [1], and the log would keep them for ever.
class Sample {
 public:
  // `is_element` says that the row is in an array of rows.
  void add_valid(json::View row, bool is_element);
  void add_invalid(const Error& error);

  // Whether the rows so far may be stored without waiting for more.
  bool looks_like_json() const;
  // Decides on the rows so far, for good. Throws kInvalid if the file is not JSON.
  void conclude();

 private:
  bool is_proven_ = false;
  bool has_heading_ = false;  // The first row is not JSON.
  bool has_bare_scalar_ = false;
  std::uint64_t valid_ = 0;
  std::uint64_t invalid_ = 0;
  std::optional<Error> first_error_;
};

}  // namespace donelog::cli
