#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include <boost/describe/class.hpp>

#include "cli/client/import/conversion.h"
#include "engine/client/connection.h"

namespace donelog::cli {

struct ImportOptions {
  std::optional<Pointer> rows;  // The array inside the file that holds them.
  bool adds_shared = false;     // A row that another file has too gets an event of its own.
};

struct ImportCounts {
  std::uint64_t added = 0;
  std::uint64_t duplicates = 0;
  std::uint64_t rejected = 0;
  std::uint64_t shared = 0;  // Of the duplicates, those that seem to be another file's rows.
};
BOOST_DESCRIBE_STRUCT(ImportCounts, (), (added, duplicates, rejected, shared))

// Each is called on the caller's thread.
struct ImportListener {
  std::function<void(const Error&)> on_bad_row;  // In the file's order. The message names the line.
  std::function<void(const Error&)> on_warning;
  std::function<void(std::uint64_t rows, std::uint64_t bytes)> on_progress;
};

// Appends the rows that `input` holds, in order, and reads each batch while the one before commits.
// If it throws, the log holds the good rows up to some point.
ImportCounts import_rows(int input, const ImportOptions& options, Conversion& conversion,
                         Connection& connection, const ImportListener& listener);

}  // namespace donelog::cli
