#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/owner/store/store_lock.h"
#include "engine/base/time.h"

namespace donelog {

struct OwnerOptions {
  std::string directory;
  Duration
      idle{};  // It leaves after so long with no connection, once it has nothing to watch. 0 means never.
  std::optional<Starter> starter;  // None in the foreground.
  std::function<void(const std::string& socket)> on_ready;
};

// Owns a store and serves it, until there is a reason to leave. Call it before the process has other threads.
// Throws kConflict if another owner holds the store, and whatever opening the store throws.
// If the store is removed or replaced, it ends the process.
void run_owner(const OwnerOptions& options, const Clock& clock);

}  // namespace donelog
