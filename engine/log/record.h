#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/base/enums.h"
#include "engine/base/time.h"
#include "engine/json/json.h"

namespace donelog {

enum class Position : std::uint64_t {};  // Place in the log. The first record is 1.
enum class Version : std::uint64_t {};   // Records in one stream. 0 means none yet.

inline constexpr Position kLastPosition{INT64_MAX};

constexpr Position operator+(Position position, std::uint64_t records) {
  return Position{number(position) + records};
}
constexpr Position operator-(Position position, std::uint64_t records) {
  return Position{number(position) - records};
}

// A stored record, read in place: the line must outlive it.
//   {"position":7,"stream":"order-42","version":2,"recorded":"2026-07-03T01:02:03.456789Z","event":{…}}
class Record {
 public:
  // Throws kDamaged unless `line` has that shape. It does not check the event.
  explicit Record(std::string_view line);

  // The bytes that are stored, hashed, exported and delivered, without a newline.
  std::string_view line() const { return line_; }
  Position position() const { return position_; }
  std::string stream() const { return stream_.string(); }
  Version version() const { return version_; }
  Time recorded() const;
  json::View event() const { return event_; }
  std::string type() const { return event_["type"].string(); }

  // A record that was redacted has one more member, `leaf`: the hash of the line that it replaces, in hex.
  bool is_stub() const { return !kept_leaf_.empty(); }
  std::string_view kept_leaf() const { return kept_leaf_; }

 private:
  std::string_view line_;
  std::string_view kept_leaf_;
  Position position_{};
  json::View stream_;
  Version version_{};
  std::string_view recorded_;
  json::View event_;
};

// Appends a record's line, without a newline. `recorded` comes from `format_time`.
void append_record(std::string& out, Position position, std::string_view stream, Version version,
                   std::string_view recorded, std::string_view event);

void mark_as_stub(std::string& line, std::string_view leaf);

// Removes the first line from `lines`, and returns it without its newline.
std::string_view take_line(std::string_view& lines);

}  // namespace donelog
