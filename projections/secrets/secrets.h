#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.h"
#include "projections/secrets/key_hash.h"

namespace donelog {

class Event;

// Shorter text turns up everywhere by chance, so it can be neither masked nor used as a key.
inline constexpr std::size_t kMinKeyBytes = 6;
inline constexpr std::string_view kMask = "[masked]";

// The keys that must not be recorded or shown. A key is found as it is, and also where JSON escapes spell it.
// With no keys, no call reads its argument. Any thread may use a const one.
class Secrets {
 public:
  // Passes over a key that it has, or that is shorter than kMinKeyBytes.
  void add(std::string_view key);
  void add(const Secrets& others);
  // From now on, whatever is shaped like a token's secret counts as a key.
  void add_tokens() { has_tokens_ = true; }

  // A line for each key, by which a process that cannot read the keys can still find them.
  std::string hashes() const;
  void add_hashes(std::string_view lines);

  bool empty() const { return keys_.empty() && hashed_.empty() && !has_tokens_; }
  bool found_in(std::string_view text) const;

  // `text` with kMask in place of each key. Mask text before cutting it short or quoting it.
  std::string mask(std::string_view text) const;
  // The same for each name, string and number in compact JSON. The result is JSON too, and only the tokens
  // that held a key are respelled.
  std::string mask_json(std::string_view compact) const;
  Error mask(const Error& error) const {
    return error.with_message(mask(error.what())).with_hint(mask(error.hint()));
  }

  // Throws kInvalid if `text` holds a key. The message calls it `what`, and does not quote it.
  void refuse_in(std::string_view text, std::string_view what) const;
  // The same for any part of an event, the bytes of its `data_base64` included.
  void refuse_in(const Event& event) const;

 private:
  void add(const KeyHash& hash);

  std::vector<std::string> keys_;
  std::vector<KeyHash> hashed_;  // Other keys than those.
  bool has_tokens_ = false;
};

}  // namespace donelog
