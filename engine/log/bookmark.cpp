#include "engine/log/bookmark.h"

#include <boost/crc.hpp>
#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace donelog {

std::string bookmark_of(const Record& record) {
  const std::string identity =
      std::to_string(record.recorded().time_since_epoch().count()) + record.event()["id"].string();
  boost::crc_32_type fingerprint;
  fingerprint.process_bytes(identity.data(), identity.size());
  return fmt::format("{}-{:08x}", number(record.position()), fingerprint.checksum());
}

Position find_bookmark(Log& log, std::string_view bookmark) {
  const std::string_view digits = bookmark.substr(0, bookmark.find('-'));
  const std::string_view rest = bookmark.substr(digits.size());
  const auto position = parse_number(digits);
  if (!position || (!rest.empty() && (position == 0U || rest.size() != 9 || !from_hex(rest.substr(1))))) {
    throw Error(Code::kInvalid, fmt::format("{} names no place in the log", in_quotes(bookmark)),
                "Give the id of the last server-sent event that you took, or its position.");
  }
  const auto mismatch = [&](const std::string& cause) {
    return Error(Code::kConflict, "this is not the log that was being read: " + cause,
                 "The store was restored or replaced. Find the last record that you share with it, and read "
                 "on from there.");
  };
  if (const Position head = log.head(); *position > number(head)) {
    throw mismatch(fmt::format("it ends at position {}, before {}", number(head), *position));
  }
  if (!rest.empty() && !bookmark_of(Record(line_at(log, Position{*position}, ArchiveUse::kNone)))
                            .ends_with(lower_case(rest))) {
    throw mismatch(fmt::format("it has another record at position {}", *position));
  }
  return Position{*position};
}

}  // namespace donelog
