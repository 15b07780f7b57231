#pragma once

#include <atomic>
#include <string>

#include "engine/client/owner_connection.h"

namespace donelog {

// What to do where there is no store yet.
enum class IfMissing {
  kCreate,
  kRefuse,  // Throw kNotFound.
};

// How the programs reach an owner on this machine. It starts the donelogd beside this program, also in the
// place of an owner that is older, or more confined than this process.
class LocalConnection final : public OwnerConnection {
 public:
  LocalConnection(std::string directory, IfMissing if_missing, Duration patience = kDefaultPatience)
      : OwnerConnection(std::move(directory), patience), if_missing_(if_missing) {}

 private:
  void start_owner(http::Instant deadline) const override { start(deadline, /*replaces=*/false); }
  std::unique_ptr<http::Client> connect(http::Instant deadline) override;
  void sign(http::Request& request) const override;
  bool replace_failed(const http::Client& client, http::Instant deadline) override {
    return replaces_after_failure_ && replace_owner(client, deadline);
  }

  void start(http::Instant deadline, bool replaces) const;
  // Starts an owner in the place of the one behind `client`. Returns false if this process cannot start one.
  bool replace_owner(const http::Client& client, http::Instant deadline) const;

  IfMissing if_missing_;
  std::atomic<bool> replaces_after_failure_ = false;  // Holds for the owner of the latest connection.
};

// Whether `directory` holds a store, whole or not. Saved endings make one, and settings alone do not.
bool store_exists(const std::string& directory);

// Ends the store's owner and its followers, and waits until it is gone. Returns whether one was running.
bool stop_owner(const std::string& directory);

}  // namespace donelog
