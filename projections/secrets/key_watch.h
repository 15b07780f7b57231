#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "projections/secrets/secrets.h"

namespace donelog {

// A store's secrets for a process that stays up. Any thread may use it.
class KeyWatch {
 public:
  // If it `may_write`, it keeps the keys' hashes in the store, for whoever finds their file broken later.
  explicit KeyWatch(std::string store, bool may_write = true);

  // Reflects every edit that was saved before the call, at the cost of a stat for each of its files. A
  // key is forgotten only once [key] and all that it names can be read without it, so a broken edit unmasks
  // nothing.
  std::shared_ptr<const Secrets> secrets();

 private:
  struct Stamp {
    std::uint64_t inode = 0;
    std::int64_t size = 0;
    std::int64_t changed = 0;  // Microseconds since the epoch.
    bool operator==(const Stamp&) const = default;
  };
  using Stamps = std::vector<Stamp>;

  Stamps stamps() const;
  void reload();
  void keep_hashes();

  const std::string store_;
  const std::string settings_;
  const bool may_write_;
  std::mutex mutex_;
  std::string kept_;                // The hashes that are known to be in the store.
  std::vector<std::string> files_;  // That the settings name.
  Stamps seen_;
  bool is_settled_ = false;  // A further edit would change a stamp.
  std::shared_ptr<const Secrets> secrets_ = std::make_shared<Secrets>();
};

}  // namespace donelog
