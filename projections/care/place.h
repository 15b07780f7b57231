#pragma once

// Where a store was first written. A copy has its original's id, so only the file system can tell the two
// apart.

#include <optional>
#include <string>
#include <string_view>

namespace donelog {

inline constexpr std::string_view kPlaceFile = "donelog.place";

struct Displacement {
  std::string from;      // A path, perhaps on another machine.
  bool is_copy = false;  // Its files are new ones, as after a move to another disk too.
};

// Records that the store is where it belongs, unless it has a place on record. A write that fails is passed
// over.
void record_place(const std::string& store);
// Makes this its place.
void accept_place(const std::string& store);

// Nothing if it is in its place, or has none on record.
std::optional<Displacement> displacement_of(const std::string& store);

}  // namespace donelog
