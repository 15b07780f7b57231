#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace donelog::cli {

// Follows the JSON around an array of rows, a byte at a time, so that a file of any size can be read. It
// knows where it is, and checks nothing.
class Wrapper {
 public:
  void take(char c);

  bool is_open() const { return !levels_.empty(); }
  bool is_before_value() const { return wants_value_ && !is_in_string_; }
  // Whether the next token is the value at the end of `steps`.
  bool is_at(std::span<const std::string> steps) const;
  // The place of the next value, as --rows takes it.
  std::string place() const;

 private:
  struct Level {
    bool is_array = false;
    std::uint64_t index = 0;
    std::string name;  // As JSON.

    std::string step() const;
  };

  std::vector<Level> levels_;
  std::uint64_t deeper_ = 0;  // Levels past those that are kept.
  bool wants_value_ = false;
  bool is_in_string_ = false;
  bool is_in_name_ = false;
  bool is_escaped_ = false;
};

// The place of the first array of objects in the object that `text` starts with. The text may be cut short.
std::optional<std::string> find_array_of_objects(std::string_view text);

}  // namespace donelog::cli
