#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace donelog {

// Enough of a key to find it in a text, and not to use it.
class KeyHash {
 public:
  explicit KeyHash(std::string_view key);

  // One line, with no newline, and back. Nothing if the line is not such a one.
  std::string encode() const;
  static std::optional<KeyHash> decode(std::string_view line);

  std::size_t size() const { return size_; }
  // Where the key starts in `text`, each time.
  std::vector<std::size_t> find_in(std::string_view text) const;

  bool operator==(const KeyHash&) const = default;

 private:
  KeyHash() = default;

  std::size_t size_ = 0;
  std::uint8_t sum_ = 0;  // Of its bytes. It rules most places out before they are hashed.
  std::string digest_;
};

}  // namespace donelog
