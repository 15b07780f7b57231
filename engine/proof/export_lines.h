#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "engine/base/error.h"

namespace donelog {

// The levels of JSON round a payload in a record: the record, the event, and a result's envelope.
inline constexpr std::size_t kRecordEnvelope = 3;

// Cuts an export into its records' lines, and holds one at most. It passes over byte order marks, blank lines
// and white space round a line. Throws kDamaged at a line that is longer than any record.
class ExportLines {
 public:
  explicit ExportLines(std::function<void(std::string_view line)> visit) : visit_(std::move(visit)) {}

  // The export's next bytes, cut anywhere.
  void add(std::string_view bytes);
  void finish() { add("\n"); }

  std::uint64_t count() const { return count_; }

 private:
  std::function<void(std::string_view)> visit_;
  std::string partial_;
  std::uint64_t count_ = 0;
};

}  // namespace donelog
