#include "projections/secrets/key_hash.h"

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/proof/hash.h"

namespace donelog {
namespace {

std::string digest_of(std::string_view key) {
  return std::string(bytes_of(sha256({"donelog sealed key\n", key})));
}

std::uint8_t plus(std::uint8_t sum, int more) {
  return static_cast<std::uint8_t>(sum + more);
}

}  // namespace

KeyHash::KeyHash(std::string_view key) : size_(key.size()), digest_(digest_of(key)) {
  for (const char byte : key) sum_ = plus(sum_, byte);
}

std::string KeyHash::encode() const {
  return fmt::format("{} {} {}", size_, sum_, to_hex(digest_));
}

std::optional<KeyHash> KeyHash::decode(std::string_view line) {
  const auto words = split(trim(line), ' ');
  if (words.size() != 3) return std::nullopt;
  KeyHash hash;
  hash.size_ = parse_number(words[0]).value_or(0);
  hash.sum_ = static_cast<std::uint8_t>(parse_number(words[1]).value_or(0));
  hash.digest_ = from_hex(words[2]).value_or("");
  return hash.size_ > 0 && hash.digest_.size() == Hash().size() ? std::optional(hash) : std::nullopt;
}

std::vector<std::size_t> KeyHash::find_in(std::string_view text) const {
  std::vector<std::size_t> starts;
  std::uint8_t sum = 0;
  for (std::size_t end = 1; end <= text.size(); ++end) {
    sum = plus(sum, text[end - 1]);
    if (end < size_) continue;
    const std::size_t start = end - size_;
    if (sum == sum_ && digest_of(text.substr(start, size_)) == digest_) starts.push_back(start);
    sum = plus(sum, -text[start]);
  }
  return starts;
}

}  // namespace donelog
