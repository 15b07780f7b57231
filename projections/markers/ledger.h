#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/base/error.h"
#include "projections/markers/folder.h"

namespace donelog {

// Follows the ledger that the old system's programs share. Rows that are not about a wake are passed over,
// and so is a ledger that is missing.
class LedgerReader {
 public:
  // Adds the rows that are new since the last call: all of them, if the file was replaced or rewritten.
  // Returns a warning that names those which speak of a wake and cannot be used, if there are any.
  // Throws kNotFound if there is a ledger and it cannot be read.
  [[nodiscard]] std::optional<Error> read(const std::string& path, Listing& entries);

 private:
  std::uint64_t inode_ = 0;
  std::int64_t size_ = -1;
  Time modified_;
  std::int64_t offset_ = 0;  // Past the last whole row.
  std::uint64_t line_ = 1;   // The line that holds that place.
  std::string tail_;         // The bytes before it.
};

}  // namespace donelog
