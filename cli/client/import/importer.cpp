#include "cli/client/import/importer.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <future>
#include <map>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "cli/client/import/row_reader.h"
#include "cli/client/import/sample.h"
#include "cli/protocol/import_routes.h"
#include "cli/protocol/long_work.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/client/log_routes.h"
#include "engine/json/codec.h"
#include "engine/log/event.h"

namespace donelog::cli {
namespace {

// An event's limit leaves out white space, so there must be room for indentation.
constexpr std::size_t kMaxRowBytes = 8 * kMaxEventBytes;
constexpr std::size_t kBatchBytes = 1024 * 1024;
// How much of a file is searched for an array to suggest.
constexpr std::size_t kStartBytes = 256 * 1024;
// How long a row from a slow pipe waits for others to join it.
constexpr Duration kLinger = 50ms;

Error error_for(Row::Fault fault) {
  switch (fault) {
    case Row::Fault::kTooLarge:
      return {Code::kInvalid, "the row is over the limit of 1 MiB, or 8 MiB with its white space",
              "Keep a large payload in a file, and record the file's path."};
    case Row::Fault::kTooDeep:
      return {Code::kInvalid, fmt::format("the row is nested over the limit of {} deep", json::kMaxDepth)};
    case Row::Fault::kTrailingText:
      return {Code::kInvalid, "not valid JSON: more text follows the value"};
    case Row::Fault::kOpenArray:
      return {Code::kInvalid, "the file is cut short: its array is not closed"};
    case Row::Fault::kNoArray:
      return {Code::kInvalid, "there is no array where --rows says",
              "Give a field's name, or a JSON Pointer."};
    default:
      return {Code::kInvalid, "not valid JSON: the row is cut short, or lacks a quote, a comma or a bracket"};
  }
}

std::string place_of(const Row& row) {
  std::string place = row.last_line == row.line ? fmt::format("line {}", row.line)
                                                : fmt::format("lines {} to {}", row.line, row.last_line);
  return row.element == 0 ? place : fmt::format("{}, element {}", place, row.element);
}

Error placed(const Row& row, const Error& error) {
  return {error.code(), fmt::format("{}: {}", place_of(row), error.what()), error.hint()};
}

// A checksum comes after the text that it covers, and by then wrong rows would be stored. A pipe cannot be
// read twice, so its damage is found only as it comes.
void check_ahead(int input) {
  off_t offset = lseek(input, 0, SEEK_CUR);
  if (offset < 0) return;
  Input([&](std::span<char> buffer) {
    const ssize_t size = pread(input, buffer.data(), buffer.size(), offset);
    if (size < 0) throw system_error("cannot read the file", Code::kInvalid);
    offset += size;
    return static_cast<std::size_t>(size);
  }).check();
}

// Rows on their way. A bad one is an empty line, so that the owner's line numbers count all rows.
struct Load {
  std::string events;
  std::vector<Row> rows;
  std::map<std::size_t, Error> errors;  // By the row's index.
  http::Instant due;
};

class Importer {
 public:
  Importer(int input, const ImportOptions& options, Conversion& conversion, Connection& connection,
           const ImportListener& listener)
      : input_(input),
        options_(options),
        conversion_(conversion),
        connection_(connection),
        listener_(listener) {}

  ImportCounts run() {
    check_ahead(input_);
    RowReader reader([this](std::span<char> buffer) { return read_text(buffer); }, kMaxRowBytes,
                     options_.rows ? options_.rows->steps() : std::vector<std::string>());
    std::optional<Error> cut;
    while (const auto row = next_row(reader, cut)) {
      add(*row);
      if (filling_.events.size() >= kBatchBytes || filling_.rows.size() == kMaxImportLines) send();
    }
    send();
    settle();
    if (sent_.rows.empty())
      connection_.call(Purpose::kRead, request_to(kHeadRoute));  // An empty file makes a store too.
    if (cut) {
      ++counts_.rejected;
      listener_.on_bad_row(*cut);
    }
    if (counts_.duplicates > 0 && conversion_.mapping().has_content_ids()) settle_shared_rows();
    const bool is_one_row =
        rows_ == 1 && counts_.rejected == 0 && conversion_.mapping().wraps() && !options_.rows;
    if (const auto hint = is_one_row ? hint_at_array() : std::nullopt) {
      listener_.on_warning({Code::kInvalid, "the whole file was taken as one row", *hint});
    }
    return counts_;
  }

 private:
  // A file that cannot be read to its end keeps the rows before that, as one that is cut short does.
  std::optional<Row> next_row(RowReader& reader, std::optional<Error>& cut) const {
    try {
      return reader.next();
    } catch (const Error& error) {
      if (error.code() != Code::kInvalid || rows_ == 0) throw;
      cut = error;
      return std::nullopt;
    }
  }

  std::size_t read_text(std::span<char> buffer) {
    const std::size_t size = text_.read(buffer);
    if (start_.size() < kStartBytes) start_.append(buffer.data(), size);
    return size;
  }

  std::optional<std::string> hint_at_array() const {
    const auto place = find_array_of_objects(start_);
    if (!place) return std::nullopt;
    return "If the rows are in the array inside it, add: --rows " + printable(shell_word(*place));
  }

  std::size_t read_some(std::span<char> buffer) {
    const auto left = std::chrono::duration_cast<Duration>(filling_.due - http::steady_now());
    if (!http::wait_for(input_, POLLIN, filling_.rows.empty() ? kLinger : std::max<Duration>(left, 0s)) &&
        sample_.looks_like_json()) {
      send();
      settle();
    }
    for (;; http::wait_for(input_, POLLIN, Duration::max())) {
      if (const ssize_t size = read(input_, buffer.data(), buffer.size()); size >= 0) {
        bytes_ += static_cast<std::size_t>(size);
        return static_cast<std::size_t>(size);
      }
      if (errno != EINTR && errno != EAGAIN) throw system_error("cannot read the file", Code::kInvalid);
    }
  }

  void add(const Row& row) {
    if (filling_.rows.empty()) filling_.due = http::steady_now() + kLinger;
    ++rows_;
    std::string text;
    try {
      if (row.fault != Row::Fault::kNone) throw error_for(row.fault);
      text = conversion_.compact(row.text);
      sample_.add_valid(json::View(text), row.element > 0);
      filling_.events += conversion_.event_for(json::View(text));
    } catch (const Error& error) {
      if (error.code() != Code::kInvalid) throw;
      const bool lacks_array = row.fault == Row::Fault::kNoArray;
      const auto hint = rows_ == 1 && (lacks_array || !options_.rows) ? hint_at_array() : std::nullopt;
      const Error hinted(error.code(), error.what(),
                         hint ? std::string(trim(error.hint() + ' ' + *hint)) : error.hint());
      if (lacks_array && rows_ == 1) throw placed(row, hinted);
      if (text.empty() && !lacks_array) sample_.add_invalid(placed(row, error));
      filling_.errors.emplace(filling_.rows.size(), hinted);
    }
    filling_.events += '\n';
    filling_.rows.push_back(row);
  }

  // One batch is in flight at a time, which keeps the order even if the owner dies.
  void send() {
    settle();
    if (filling_.rows.empty()) return;
    sample_.conclude();
    sent_ = std::exchange(filling_, {});
    filling_.events.reserve(sent_.events.size() + sent_.events.size() / 8);
    reply_ = std::async(std::launch::async, [this] {
      http::Request request = request_to(kImportRoute);
      request.body = std::move(sent_.events);
      request.fields.add("content-type", kLinesType);
      return connection_.call(Purpose::kWrite, request);
    });
  }

  void settle() {
    if (!reply_.valid()) return;
    const std::string text = reply_.get();
    const auto reply = json::decode<ImportReply>(json::View(text));
    for (const RejectedLine& bad : reply.rejected) {
      sent_.errors.emplace(bad.line - 1, Error(bad.error, bad.message, bad.hint));
    }
    for (const auto& [index, error] : sent_.errors) listener_.on_bad_row(placed(sent_.rows.at(index), error));
    if (conversion_.mapping().has_content_ids())
      spans_.insert(spans_.end(), reply.spans.begin(), reply.spans.end());
    counts_.added += reply.added;
    counts_.duplicates += reply.duplicates;
    counts_.rejected += sent_.errors.size();
    listener_.on_progress(counts_.added + counts_.duplicates + counts_.rejected, bytes_);
  }

  void settle_shared_rows() {
    SharedRowsRequest request{.spans = {spans_.front()}, .add = options_.adds_shared};
    relay::Spans set;
    relay::unite(set, spans_);
    request.spans.insert(request.spans.end(), set.begin(), set.end());
    const SharedRows rows = await_long_work(connection_, kSharedRowsRoute, request, no_progress);
    counts_.shared = rows.shared;
    counts_.added += rows.added;
    counts_.duplicates -= std::min(rows.added, counts_.duplicates);
  }

  int input_;
  const ImportOptions& options_;
  Conversion& conversion_;
  Connection& connection_;
  const ImportListener& listener_;
  Input text_{[this](std::span<char> buffer) { return read_some(buffer); }};
  std::string start_;  // Of the text.
  Sample sample_;
  std::uint64_t rows_ = 0;
  relay::Spans spans_;
  ImportCounts counts_;
  std::uint64_t bytes_ = 0;
  Load filling_;
  Load sent_;
  std::future<std::string> reply_;
};

}  // namespace

ImportCounts import_rows(int input, const ImportOptions& options, Conversion& conversion,
                         Connection& connection, const ImportListener& listener) {
  return Importer(input, options, conversion, connection, listener).run();
}

}  // namespace donelog::cli
