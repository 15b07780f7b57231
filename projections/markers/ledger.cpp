#include "projections/markers/ledger.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "projections/markers/content.h"

namespace donelog {
namespace {

constexpr std::string_view kWakeBuilt = "pickup_wake_built";
constexpr std::size_t kDigestDigits = 64;
constexpr std::size_t kBlockBytes = 1024 * 1024;  // Anything longer is no row.
constexpr std::int64_t kTailBytes = 256;
constexpr int kMostStarts = 8;
constexpr std::size_t kMostNamed = 5;

// A writer that died in mid-row leaves its stump at the start of the next writer's line.
std::string row_in(std::string_view line) {
  line = line.substr(0, line.rfind('}') + 1);
  std::size_t start = line.find('{');
  for (int tries = 0; tries < kMostStarts && start != std::string_view::npos; ++tries) {
    if (std::string row = object_in(line.substr(start)); !row.empty()) return row;
    start = line.find('{', start + 1);
  }
  return {};
}

// Returns what is wrong with a row that speaks of a wake, if anything.
std::string_view add_row(std::string_view line, Listing& entries) {
  if (lower_case(line).find(kWakeBuilt) == std::string::npos) return {};
  const std::string text = row_in(line);
  const json::View row(text);
  if (!row) return "is not a valid JSON object";
  if (lower_case(word_of(member(row, "event"))) != kWakeBuilt) return {};
  const std::string task = word_of(member(row, "task_id"));
  const std::string digest = lower_case(word_of(member(row, "sha256")));
  if (!is_task_id(task)) return "has no valid task_id";
  if (digest.size() != kDigestDigits || !from_hex(digest)) return "has no valid sha256";
  entries.push_back(
      {.name = task + digest, .meaning = {.role = FileRole::kLedgerRow, .task_size = task.size()}});
  return {};
}

class BrokenRows {
 public:
  void add(std::uint64_t line, std::string_view fault) {
    if (!fault.empty() && ++count_ <= kMostNamed) named_.push_back(fmt::format("line {} {}", line, fault));
  }

  std::optional<Error> warning(const std::string& path) const {
    if (count_ == 0) return std::nullopt;
    return Error(Code::kInvalid,
                 fmt::format("passed over {} about a built wake in {}: {}{}", counted(count_, "row"), path,
                             join(named_, ", "), count_ > kMostNamed ? ", and more" : ""),
                 "Until such a row is mended, its task may be woken again.");
  }

 private:
  std::size_t count_ = 0;
  std::vector<std::string> named_;
};

std::size_t indent_of(std::string_view text) {
  return std::min(text.find_first_not_of(" \t"), text.size());
}

// Cuts text that starts between two rows into pieces that hold one each. A row ends with its closing
// brace. A broken one ends with its line, unless the next is indented under it.
class RowCutter {
 public:
  explicit RowCutter(std::string_view text) : text_(text), indent_(indent_of(text)) {}

  // Where the piece ends, or nothing if the text ends first.
  std::optional<std::size_t> next() {
    std::size_t depth = 0;
    std::size_t first_indent = 0;
    bool in_string = false;
    for (bool is_escaped = false; at_ < text_.size();) {
      const char c = text_[at_++];
      if (c == '\n' || c == '\r') {
        const bool is_open = depth > 0 && !in_string;
        if (is_open) at_ = std::min(text_.find_first_not_of("\r\n", at_), text_.size());
        indent_ = indent_of(text_.substr(at_));
        const std::string_view rest = text_.substr(at_ + indent_);
        if (!is_open || !(indent_ > first_indent || rest.empty() || rest.starts_with('}'))) return at_;
      } else if (in_string) {
        in_string = is_escaped || c != '"';
        is_escaped = !is_escaped && c == '\\';
      } else if (c == '"') {
        in_string = true;
      } else if (c == '{') {
        if (depth++ == 0) first_indent = indent_;
      } else if (c == '}' && depth > 0) {
        if (--depth == 0) return at_;
      }
    }
    return std::nullopt;
  }

 private:
  std::string_view text_;
  std::size_t indent_;  // Of the line.
  std::size_t at_ = 0;
};

std::string bytes_between(const Fd& file, const std::string& path, std::int64_t from, std::int64_t to) {
  std::string bytes(static_cast<std::size_t>(to - from), '\0');
  const ssize_t count = pread(file.get(), bytes.data(), bytes.size(), from);
  if (count < 0) throw system_error("cannot read " + path, Code::kNotFound);
  bytes.resize(static_cast<std::size_t>(count));
  return bytes;
}

}  // namespace

std::optional<Error> LedgerReader::read(const std::string& path, Listing& entries) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const Time modified(std::chrono::seconds(status.st_mtim.tv_sec) + Duration(status.st_mtim.tv_nsec / 1000));
  if (status.st_ino == inode_ && status.st_size == size_ && modified == modified_) return std::nullopt;
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file && errno == ENOENT) return std::nullopt;
  if (!file) throw system_error("cannot read " + path, Code::kNotFound);

  const auto tail = [&] {
    return bytes_between(file, path, std::max<std::int64_t>(offset_ - kTailBytes, 0), offset_);
  };
  if (status.st_ino != inode_ || status.st_size <= size_ || tail() != tail_) *this = {};
  BrokenRows broken;
  while (offset_ < status.st_size) {
    const std::int64_t end = std::min<std::int64_t>(offset_ + std::int64_t{kBlockBytes}, status.st_size);
    const std::string block = bytes_between(file, path, offset_, end);
    std::size_t start = 0;
    RowCutter rows(block);
    while (const auto cut = rows.next()) {
      const std::string_view piece = std::string_view(block).substr(start, *cut - start);
      broken.add(line_, add_row(piece, entries));
      line_ += static_cast<std::uint64_t>(std::ranges::count(piece, '\n'));
      start = *cut;
    }
    if (end == status.st_size || block.size() < kBlockBytes) {
      // The last piece may be half of a row, or a row behind a stump. It is read again with its rest.
      add_row(std::string_view(block).substr(start), entries);
      offset_ += static_cast<std::int64_t>(start);
      break;
    }
    if (start == 0) line_ += static_cast<std::uint64_t>(std::ranges::count(block, '\n'));
    offset_ += static_cast<std::int64_t>(start > 0 ? start : block.size());
  }
  tail_ = tail();
  inode_ = status.st_ino;
  size_ = status.st_size;
  modified_ = modified;
  return broken.warning(path);
}

}  // namespace donelog
