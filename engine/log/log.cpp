#include "engine/log/log.h"

#include <algorithm>
#include <iterator>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace donelog {

Order parse_order(std::string_view text) {
  if (const auto order = from_name<Order>(lower_case(trim(text)))) return *order;
  throw Error(Code::kInvalid, in_quotes(text) + " is not an order", "Use asc or desc.");
}

Position for_each_record(Log& log, const Query& query, const std::function<void(const Record&)>& visit) {
  return log.read(query, [&](std::string_view lines) {
    while (!lines.empty()) visit(Record(take_line(lines)));
    return true;
  });
}

std::optional<std::string> prefix_meant_by(Log& log, const Filter& filter) {
  const auto is_no_name = [&](const std::string& stream) {
    if (!stream.ends_with('*')) return false;
    const std::vector<StreamRow> found = log.streams({.prefix = stream, .limit = 1});
    return found.empty() || found[0].stream != stream;
  };
  const auto other = std::ranges::find_if(filter.query, is_no_name, &Alternative::stream);
  const std::string* stream = is_no_name(filter.stream)     ? &filter.stream
                              : other != filter.query.end() ? &other->stream
                                                            : nullptr;
  return stream != nullptr ? std::optional(stream->substr(0, stream->size() - 1)) : std::nullopt;
}

std::string line_at(Log& log, Position position, ArchiveUse archive) {
  std::string line;
  for_each_record(log, {.from = position, .to = position, .archive = archive},
                  [&](const Record& record) { line = record.line(); });
  if (line.empty()) {
    throw Error(Code::kNotFound, fmt::format("there is no record at position {}", number(position)),
                Remedy::kReadNewest);
  }
  return line;
}

}  // namespace donelog
