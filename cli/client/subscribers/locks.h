// How the owner knows which `subscribe` processes are alive.
#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "cli/client/args/invocation.h"
#include "engine/process/lock.h"

namespace donelog::cli {

// The cursor's lock, which any number may have if they `share` it. It waits for as long as it must. Nothing
// on `stop`. Throws kStopped if the owner is stopped first.
std::optional<FileLock> await_lock(Invocation& call, const std::string& name, bool shares,
                                   const std::stop_token& stop);

// A worker of a shared cursor. When its lock goes, the owner gives its stream to another.
struct Worker {
  std::string holder;
  FileLock lock;
};

Worker new_worker(const std::string& store, const std::string& cursor);

}  // namespace donelog::cli
