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

// What follows the event of a remnant, which is what a store keeps of a record that it has archived.
struct ArchiveMark {
  std::string_view file;     // The name of the file that has the record.
  bool is_redacted = false;  // The record is to be read as a stub.
  // Remnants have no leaf hashes. The last of a subtree of them has its size, and its hash in hex.
  std::uint64_t leaves = 0;
  std::string_view hash;
};

// A stored record, read in place: the line must outlive it.
//   {"position":7,"stream":"s","version":2,"recorded":"2026-07-03T01:02:03.456789Z","event":{…},"salt":["…"]}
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

  // Random text, without which nobody can test a guess at the event against the line's hash. Version 0.1.0
  // wrote none.
  bool has_salt() const { return has_salt_; }

  // A record that was redacted has `leaf` in its place: the hash of the line that it replaces, in hex.
  bool is_stub() const { return !kept_leaf_.empty(); }
  std::string_view kept_leaf() const { return kept_leaf_; }

  bool is_remnant() const { return !mark_.file.empty(); }
  const ArchiveMark& archive_mark() const { return mark_; }

 private:
  void read_trailer(std::string_view trailer);

  std::string_view line_;
  bool has_salt_ = false;
  ArchiveMark mark_;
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

// A line takes one of these three.
void add_salt(std::string& line, std::string_view salt);
void mark_as_stub(std::string& line, std::string_view leaf);
void mark_as_remnant(std::string& line, const ArchiveMark& mark);

// As `Record::is_remnant`, but most lines need not be parsed for it.
inline bool is_remnant(std::string_view line) {
  return !line.ends_with("]}") && !line.ends_with("}}") && Record(line).is_remnant();
}

// Removes the first line from `lines`, and returns it without its newline.
std::string_view take_line(std::string_view& lines);

}  // namespace donelog
