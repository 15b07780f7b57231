#include "engine/log/log.h"

#include <fnmatch.h>

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/error.h"

namespace donelog {

bool Filter::matches_type(const std::string& type) const {
  return types.empty() || std::ranges::any_of(types, [&](const std::string& glob) {
           return glob == type || fnmatch(glob.c_str(), type.c_str(), 0) == 0;
         });
}

bool Filter::matches(std::string_view stream_name, const std::string& type) const {
  return (stream.empty() || stream == stream_name) && matches_type(type);
}

Position for_each_record(Log& log, const Query& query, const std::function<void(const Record&)>& visit) {
  return log.read(query, [&](std::string_view lines) {
    while (!lines.empty()) visit(Record(take_line(lines)));
    return true;
  });
}

std::string line_at(Log& log, Position position) {
  std::string line;
  for_each_record(log, {.from = position, .to = position},
                  [&](const Record& record) { line = record.line(); });
  if (line.empty()) {
    throw Error(Code::kNotFound, fmt::format("there is no record at position {}", number(position)),
                Remedy::kReadNewest);
  }
  return line;
}

}  // namespace donelog
