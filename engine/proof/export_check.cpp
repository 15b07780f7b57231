#include "engine/proof/export_check.h"

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace donelog {
namespace {

Error fault(std::uint64_t position, std::string_view what) {
  return {Code::kDamaged, fmt::format("record {} {}", position, what), Remedy::kGiveWholeExport};
}

}  // namespace

ExportCheck::ExportCheck(Checkpoint checkpoint) : checkpoint_(std::move(checkpoint)) {
  compare_at_checkpoint();
}

void ExportCheck::add(std::string_view bytes) {
  lines_.add(bytes);
}

Coverage ExportCheck::finish() {
  lines_.finish();
  if (size() < checkpoint_.size) {
    throw Error(Code::kDamaged,
                fmt::format("record {} is missing: the export has {}, and the checkpoint covers {}",
                            size() + 1, counted(size(), "record"), checkpoint_.size),
                "The export was cut short, or made before the checkpoint.");
  }
  records_.finish();
  return {checkpoint_.size, size() - checkpoint_.size, redacted_since_};
}

void ExportCheck::add_line(std::string_view line) {
  const std::uint64_t position = size() + 1;
  try {
    records_.add(line);
  } catch (const Error& error) {
    // A fault in the very first line is seldom tampering.
    throw position == 1 ? Error(error.code(), error.what(), Remedy::kGiveWholeExport) : error;
  }
  compare_at_checkpoint();
  if (position <= checkpoint_.size) return;
  // No hash shows that this line is whole.
  try {
    json::compact(line, kRecordEnvelope);
  } catch (const Error&) {
    throw fault(position, "is not JSON");
  }
}

void ExportCheck::compare_at_checkpoint() {
  if (size() != checkpoint_.size) return;
  if (records_.tree().size() != size()) {
    throw Error(Code::kNotFound, fmt::format("the checkpoint ends at record {}, among remnants", size()),
                "Export the records themselves, while the archive is there, or use a later checkpoint.");
  }
  if (records_.tree().root() != checkpoint_.root) {
    throw Error(Code::kDamaged,
                fmt::format("the export's first {} do not give the checkpoint's root hash",
                            counted(size(), "record")),
                "One was edited, or the export is another log's. A root cannot say which record: an earlier "
                "checkpoint narrows it down, and `cmp` with a sound export gives its line.");
  }
  redacted_since_ = records_.unvouched_records();
}

}  // namespace donelog
