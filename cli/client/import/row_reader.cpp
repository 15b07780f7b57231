#include "cli/client/import/row_reader.h"

#include <algorithm>
#include <bitset>
#include <cstring>
#include <utility>

#include "engine/json/json.h"

namespace donelog::cli {
namespace {

constexpr std::size_t kReadBytes = 128 * 1024;
constexpr std::size_t kMaxLookAhead = 64 * 1024;
constexpr std::size_t kMaxRowDepth = json::kMaxDepth + 2;  // A record holds an event, which holds the data.
constexpr std::string_view kBom = "\xEF\xBB\xBF";

bool is_blank(int c) {
  return c == ' ' || c == '\t';
}

bool is_opener(int c) {
  return c == '{' || c == '[';
}

}  // namespace

RowReader::RowReader(Source source, std::size_t max_bytes, std::vector<std::string> steps)
    : source_(std::move(source)), max_bytes_(max_bytes), steps_(std::move(steps)) {
  // Pages that are never used cost nothing, and growing would hold a large row twice.
  buffer_.reserve(max_bytes + kMaxLookAhead + 2 * kReadBytes);
}

std::optional<Row> RowReader::next() {
  start_.reset();
  if (!(steps_.empty() ? find_row() : find_wrapped_row())) {
    const bool is_open = std::exchange(wrapper_, {}).is_open();
    if (std::exchange(lacks_array_, false) && !is_open) {
      return Row{.fault = Fault::kNoArray, .line = line_, .last_line = line_};
    }
    if (!std::exchange(elements_, std::nullopt) && !is_open) return std::nullopt;
    const std::uint64_t line = line_ - (buffer_.ends_with('\n') ? 1 : 0);
    return Row{.fault = Fault::kOpenArray, .line = line, .last_line = line};
  }
  Row row{.line = line_, .element = elements_ ? ++*elements_ : 0};
  const std::size_t indent = indent_;
  const int opener = peek();
  start_ = at_;
  row.fault = is_opener(opener) ? scan_container() : scan_scalar();
  const bool is_whole = row.fault == Fault::kNone;
  if (is_too_large()) row.fault = Fault::kTooLarge;
  if (row.fault == Fault::kNone && !elements_ && !ends_cleanly()) row.fault = Fault::kTrailingText;
  row.last_line = line_;

  if (row.fault == Fault::kNone) {
    row.text = std::string_view(buffer_).substr(start_.value_or(at_), at_ - start_.value_or(at_));
    has_one_line_rows_ = row.line == line_;
  } else if (row.fault == Fault::kTrailingText) {
    skip_line();
  } else if (!is_whole) {
    recover(row, opener, indent);
  }
  return row;
}

// Reads more, with each CR or CRLF as LF. Returns false at the end.
bool RowReader::fill() {
  if (is_drained_) return false;
  // A row of many lines is given up before it is much too large, since it may have to be read again.
  if (start_ && at_ - *start_ > max_bytes_ + 1) start_.reset();
  const std::size_t used = start_.value_or(at_);
  const std::size_t dropped = used - std::min<std::size_t>(used, 1);
  buffer_.erase(0, dropped);
  at_ -= dropped;
  if (start_) *start_ -= dropped;

  const std::size_t kept = buffer_.size();
  buffer_.resize(kept + kReadBytes);
  std::span<char> fresh = std::span(buffer_).subspan(kept);
  fresh = fresh.first(source_(fresh));
  is_drained_ = fresh.empty();
  std::size_t size = fresh.size();
  if (follows_return_ || std::memchr(fresh.data(), '\r', size) != nullptr) {
    size = 0;
    for (const char c : fresh) {
      if (c != '\n' || !follows_return_) fresh[size++] = c == '\r' ? '\n' : c;
      follows_return_ = c == '\r';
    }
  }
  buffer_.resize(kept + size);
  return !is_drained_;
}

inline int RowReader::peek(std::size_t ahead) {
  while (at_ + ahead >= buffer_.size()) {
    if (!fill()) return kEnd;
  }
  return static_cast<unsigned char>(buffer_[at_ + ahead]);
}

// Passes the byte that was peeked at, and after a line's end the next line's indentation.
inline void RowReader::step() {
  if (buffer_[at_++] != '\n') return;
  ++line_;
  for (indent_ = 0; indent_ < kMaxLookAhead && is_blank(peek(indent_));) ++indent_;
}

bool RowReader::looks_at(std::string_view text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (peek(i) != static_cast<unsigned char>(text[i])) return false;
  }
  return true;
}

// Passes all that lies between rows. Returns false at the end.
bool RowReader::find_row() {
  for (int c = peek(); c != kEnd; c = peek()) {
    if (is_blank(c) || c == '\n' || (c == ',' && elements_)) {
      if (line_ == 1 && layout_ == Layout::kUndecided) ++indent_;
      step();
    } else if (looks_at(kBom)) {  // Files that were joined have one each.
      at_ += kBom.size();
    } else if (c == ']' && elements_) {
      elements_.reset();
      step();
    } else if (c == '[' && !elements_ && opens_array_of_rows()) {
      layout_ = Layout::kArrays;
      elements_ = 0;
      step();
    } else {
      // A comment may come before an array.
      if (layout_ == Layout::kUndecided && c != '#' && c != '/' && c != '`') layout_ = Layout::kValues;
      if (c != ',' || (peek(1) != '\n' && !is_opener(peek(1)) && peek(1) != ' ')) return true;
      step();
    }
  }
  return false;
}

// The same, where the rows are inside other values. It returns false too after a value that has no array.
bool RowReader::find_wrapped_row() {
  for (int c = peek(); c != kEnd; step(), c = peek()) {
    if (elements_) {
      if (c == ']') elements_.reset();
      if (c != ']' && c != ',' && c != '\n' && !is_blank(c)) return true;
      continue;
    }
    // Go writes an empty list as null.
    const bool is_found = (c == '[' || c == 'n') && wrapper_.is_at(steps_);
    if (is_found && c == '[') elements_ = 0;
    const bool was_open = wrapper_.is_open();
    wrapper_.take(is_found ? 'n' : static_cast<char>(c));
    if (is_found || (!was_open && wrapper_.is_open())) lacks_array_ = !is_found;
    if (lacks_array_ && !wrapper_.is_open()) {
      step();
      break;
    }
  }
  return false;
}

// An array that starts a file holds its rows, unless the file is JSON Lines with an array for each row.
bool RowReader::opens_array_of_rows() {
  if (layout_ != Layout::kUndecided) return layout_ == Layout::kArrays;
  std::size_t ahead = 1;
  const auto pass = [&](auto is_passed) {
    while (ahead < kMaxLookAhead && peek(ahead) != kEnd && is_passed(peek(ahead))) ++ahead;
    return peek(ahead);
  };
  if (const int first = pass(is_blank); first == '{' || first == ']') return true;
  if (pass([](int c) { return c != '\n'; }) != '\n') return true;
  const bool closes = buffer_[buffer_.find_last_not_of(" \t", at_ + ahead - 1)] == ']';
  return !closes || !is_opener(pass([](int c) { return is_blank(c) || c == '\n'; }));
}

// On its first line, a row is followed to its end whatever it holds, since others may share the line.
// Past that line, it is broken at the first sign that it has run into the rows below.
Row::Fault RowReader::scan_container() {
  const std::uint64_t first_line = line_;
  std::bitset<kMaxRowDepth + 1> is_array;
  std::size_t depth = 0;
  int previous = '[';
  for (int c = peek(); c != kEnd; c = peek()) {
    if (c == '\n' || line_ != first_line) {
      if (is_too_large()) return Fault::kTooLarge;
      if (depth > kMaxRowDepth) return Fault::kTooDeep;
      const bool wants_value = previous == ':' || previous == '[' || (previous == ',' && is_array[depth]);
      if (is_opener(c) && !wants_value) return Fault::kCutShort;
    }
    if (c == '"') {
      if (!scan_string(line_ != first_line)) return Fault::kCutShort;
    } else {
      step();
    }
    if (is_opener(c) && ++depth <= kMaxRowDepth) is_array[depth] = c == '[';
    if ((c == '}' || c == ']') && --depth == 0) return Fault::kNone;
    if (c > ' ') previous = c;
  }
  return Fault::kCutShort;
}

// Outside an array it takes the whole line, so that no part of a line of prose passes for a row.
Row::Fault RowReader::scan_scalar() {
  for (int c = peek(); c != kEnd && c != '\n' && !(elements_ && (c == ',' || c == ']')); c = peek()) {
    if (c != '"' || !elements_) {
      step();
    } else if (!scan_string(/*minds_size=*/false)) {
      return Fault::kCutShort;
    }
  }
  return Fault::kNone;
}

// Returns false if the line ends first.
bool RowReader::scan_string(bool minds_size) {
  ++at_;
  while (!(minds_size && is_too_large()) && peek() != kEnd) {
    const auto stop = std::find_if(buffer_.begin() + static_cast<std::ptrdiff_t>(at_), buffer_.end(),
                                   [](char c) { return c == '"' || c == '\\' || c == '\n'; });
    at_ = static_cast<std::size_t>(stop - buffer_.begin());
    if (stop == buffer_.end()) continue;
    const char c = *stop;
    if (c == '\n') return false;
    ++at_;
    // Before the next peek, whose read would drop the row's start.
    if (minds_size && is_too_large()) return false;
    if (c == '"') return true;
    if (peek() != '\n' && peek() != kEnd) ++at_;
  }
  return false;
}

// Whether only another row follows on the line. If not, this may be the inside of a row whose start is lost.
bool RowReader::ends_cleanly() {
  std::size_t ahead = 0;
  while (ahead < kMaxLookAhead && (is_blank(peek(ahead)) || peek(ahead) == ',')) ++ahead;
  const int c = peek(ahead);
  return c == kEnd || c == '\n' || is_opener(c) || c == static_cast<unsigned char>(kBom[0]);
}

// Stops at the line's end.
void RowReader::skip_line() {
  start_.reset();
  while (peek() != kEnd && peek() != '\n') at_ = std::min(buffer_.find('\n', at_), buffer_.size());
}

void RowReader::recover(Row& row, int opener, std::size_t indent) {
  bool is_pretty = !has_one_line_rows_;
  if (start_ && line_ != row.line) {
    at_ = *start_ + 1;
    line_ = row.line;
    is_pretty = is_pretty || peek() == '\n';
  }
  do {
    skip_line();
    row.last_line = line_;
    while (peek() == '\n' || is_blank(peek())) step();
  } while (is_pretty && indent_ > indent && peek() != kEnd);
  if (is_pretty && peek() == (opener == '{' ? '}' : ']') && indent_ == indent && row.last_line != row.line) {
    row.last_line = line_;
    step();
  }
  // One report is enough for a file that is cut short.
  if (peek() != kEnd) return;
  elements_.reset();
  wrapper_ = {};
}

}  // namespace donelog::cli
