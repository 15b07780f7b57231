#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <boost/describe/class.hpp>

#include "engine/proof/checkpoint.h"
#include "engine/proof/export_lines.h"
#include "engine/proof/record_check.h"

namespace donelog {

// How much of a log a checkpoint speaks for.
struct Coverage {
  std::uint64_t size = 0;       // The checkpoint's.
  std::uint64_t uncovered = 0;  // Records after those.
  // Covered records that an uncovered event redacted or archived. The checkpoint vouches for their leaves,
  // but not for what their stubs or remnants say.
  std::uint64_t redacted_since = 0;
};
BOOST_DESCRIBE_STRUCT(Coverage, (), (size, uncovered, redacted_since))

// Checks that an export starts with the records that a checkpoint describes, and that any others are well
// formed.  Each fault throws kDamaged, and names the first bad position where that can be known.
class ExportCheck {
 public:
  explicit ExportCheck(Checkpoint checkpoint);
  ExportCheck(const ExportCheck&) = delete;

  // The export's next bytes, cut anywhere.
  void add(std::string_view bytes);
  Coverage finish();

  std::uint64_t size() const { return records_.size(); }
  std::uint64_t stubs() const { return records_.stubs(); }

 private:
  void add_line(std::string_view line);
  void compare_at_checkpoint();

  Checkpoint checkpoint_;
  RecordCheck records_;
  ExportLines lines_{[this](std::string_view line) { add_line(line); }};
  std::uint64_t redacted_since_ = 0;
};

}  // namespace donelog
