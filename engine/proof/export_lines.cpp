#include "engine/proof/export_lines.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/log/event.h"

namespace donelog {
namespace {

// An event at its limit, and ample room for the rest of its record.
constexpr std::size_t kMaxLineBytes = 2 * kMaxEventBytes;

std::string_view without_padding(std::string_view line) {
  line = without_bom(line);
  const auto is_padding = [](char c) { return c == ' ' || c == '\t'; };
  while (!line.empty() && is_padding(line.back())) line.remove_suffix(1);
  while (!line.empty() && is_padding(line.front())) line.remove_prefix(1);
  return line;
}

}  // namespace

void ExportLines::add(std::string_view bytes) {
  // No record holds a CR, so it ends a line as LF does. The next LF is sought only once it has been passed.
  std::string_view from_lf = bytes.substr(std::min(bytes.find('\n'), bytes.size()));
  while (!bytes.empty()) {
    if (from_lf.size() > bytes.size()) from_lf = bytes.substr(std::min(bytes.find('\n'), bytes.size()));
    const std::size_t lf = bytes.size() - from_lf.size();
    const std::size_t end = std::min(bytes.substr(0, lf).find('\r'), lf);
    const std::string_view piece = bytes.substr(0, end);
    if (partial_.size() + piece.size() > kMaxLineBytes) {
      throw Error(Code::kDamaged, fmt::format("record {} is longer than any record", count_ + 1),
                  Remedy::kGiveWholeExport);
    }
    if (end == bytes.size()) {
      partial_ += piece;
      return;
    }
    if (const std::string_view line = without_padding(partial_.empty() ? piece : partial_ += piece);
        !line.empty()) {
      ++count_;
      visit_(line);
    }
    partial_.clear();
    bytes.remove_prefix(end + 1);
  }
}

}  // namespace donelog
