#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/store/database.h"

namespace donelog::store {

// The index entries of a sealed segment, as one value. RocksDB takes that in a moment, where it takes tens
// of milliseconds over the same entries one by one, and holds up appends meanwhile.
class SealedKeys {
 public:
  struct Entry {
    std::string_view key;
    std::string_view value;
  };

  // Adds an entry to what is to become `bytes`. Keys must ascend.
  static void append(std::string& bytes, std::string_view key, std::string_view value);

  explicit SealedKeys(std::string bytes);
  SealedKeys(const SealedKeys&) = delete;

  const std::vector<Entry>& entries() const { return entries_; }
  std::optional<std::string> find(std::string_view key) const;
  // `Database::scan` of the index, with these entries in the place of any that it has.
  void scan_over(const Database& database, std::string_view from, std::string_view end,
                 const std::function<bool(std::string_view, std::string_view)>& visit) const;

 private:
  std::string bytes_;
  std::vector<Entry> entries_;
};

}  // namespace donelog::store
