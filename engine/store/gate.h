#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>

#include "engine/store/contents.h"

namespace donelog::store {

// Lends a store's contents to readers and writers, and replaces them after a write has failed.
// A thread that holds a loan must not ask for another.
class Gate {
 public:
  // `reopened` is called, with no loan out, each time that the contents have been replaced.
  Gate(std::string directory, const StoreOptions& options, std::function<void()> reopened);

  const std::string& id() const { return id_; }

  template <class Use>
  auto read(Use use) {
    const auto loan = borrow(/*to_write=*/false);
    return use(std::as_const(*contents_));
  }

  // Throws kUnavailable while the store can only be read. If `use` throws, the next writer reopens the store.
  template <class Use>
  auto write(Use use) {
    const auto loan = borrow(/*to_write=*/true);
    try {
      return use(*contents_);
    } catch (...) {
      failed_ = true;
      throw;
    }
  }

  // Waits until no loan is out, lets `last_use` write to the contents, and opens them again.
  void replace(const std::function<void(Contents&)>& last_use, const Progress& progress);

  // Whether `write` would go ahead without reopening.
  bool is_writable();
  bool is_reopening() const { return is_reopening_; }

 private:
  std::shared_lock<std::shared_mutex> borrow(bool to_write);
  bool can_lend(bool to_write) const;
  void reopen(bool to_write, const std::function<void(Contents&)>& last_use = {},
              const Progress& progress = no_progress);

  std::string directory_;
  StoreOptions options_;
  std::function<void()> reopened_;
  std::mutex turnstile_;  // Holds new borrowers back, so that a stream of them cannot starve a reopening.
  std::shared_mutex loans_;
  std::unique_ptr<Contents> contents_;  // Null after a reopening that failed.
  std::string id_;
  Position known_{};
  std::atomic<bool> failed_ = false;
  std::atomic<bool> is_reopening_ = false;
};

}  // namespace donelog::store
