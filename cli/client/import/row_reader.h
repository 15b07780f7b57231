#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/client/import/input.h"
#include "cli/client/import/wrapper.h"

namespace donelog::cli {

// Where a file's bytes stop being one row and start being the next. Whether a row is JSON is not yet known.
struct Row {
  enum class Fault { kNone, kCutShort, kTrailingText, kTooLarge, kTooDeep, kOpenArray, kNoArray };

  std::string_view text;  // Valid until the next row is read. Empty if there is a fault.
  Fault fault = Fault::kNone;
  std::uint64_t line = 0;
  std::uint64_t last_line = 0;
  std::uint64_t element = 0;  // Its place in the file's array, from 1. Otherwise 0.
};

// Splits JSON Lines, concatenated or pretty-printed values, or the elements of arrays into rows, in linear
// time. It holds one row at most. A broken row ends before the next line that is not indented under it.
class RowReader {
 public:
  // `max_bytes` limits a row as it is written, white space included. With `steps`, the rows are those of the
  // array that they lead to in each of the file's values.
  RowReader(Source source, std::size_t max_bytes, std::vector<std::string> steps = {});

  // Nothing at the end. Throws whatever the source throws.
  std::optional<Row> next();

 private:
  using Fault = Row::Fault;
  static constexpr int kEnd = -1;

  bool fill();
  int peek(std::size_t ahead = 0);
  void step();
  bool looks_at(std::string_view text);
  bool is_too_large() const { return !start_ || at_ - *start_ > max_bytes_; }

  bool find_row();
  bool find_wrapped_row();
  bool opens_array_of_rows();
  Fault scan_container();
  Fault scan_scalar();
  bool scan_string(bool minds_size);
  bool ends_cleanly();
  void skip_line();
  void recover(Row& row, int opener, std::size_t indent);

  Source source_;
  std::size_t max_bytes_;
  std::string buffer_;
  std::size_t at_ = 0;
  std::optional<std::size_t> start_;  // Of the row, for as long as its bytes are kept.
  bool is_drained_ = false;
  bool follows_return_ = false;

  std::uint64_t line_ = 1;
  std::size_t indent_ = 0;  // Of the line.
  enum class Layout { kUndecided, kValues, kArrays } layout_ = Layout::kUndecided;
  std::optional<std::uint64_t> elements_;  // So far, while an array of rows is open.
  bool has_one_line_rows_ = false;

  std::vector<std::string> steps_;
  Wrapper wrapper_;
  bool lacks_array_ = false;  // The value that `wrapper_` is in, or has just left, has shown none.
};

}  // namespace donelog::cli
