#pragma once

#include <string>
#include <string_view>

#include "engine/json/json.h"

namespace donelog::cli {

// A JSON object as someone keeps it. An edit leaves all other bytes as they are: spacing, order, line ends
// and a byte order mark. Views are of its compact form, and last until the next edit.
class JsonText {
 public:
  // Blank text counts as {}. Throws kInvalid, naming the place, for anything else that is no object.
  explicit JsonText(std::string text);

  const std::string& text() const { return text_; }
  json::View root() const { return json::View(compact_); }

  // `item` is a value for an array, or `"name": value` for an object.
  void append(json::View container, std::string_view item);
  void remove(json::View container, json::View value);

 private:
  // Where the byte at this place of the compact form is in the text.
  std::size_t place_of(const char* byte) const;
  void replace(std::size_t from, std::size_t to, const std::string& with);

  std::string text_;
  std::string compact_;
};

// The last member of that name, which is the one that the agents' parsers keep.
json::View member_of(json::View object, std::string_view name);

}  // namespace donelog::cli
