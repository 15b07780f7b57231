#include "cli/client/subscribers/locks.h"

#include <future>
#include <thread>

#include <fmt/core.h>

#include "engine/client/remote_cursors.h"

namespace donelog::cli {

std::optional<FileLock> await_lock(Invocation& call, const std::string& name, bool shares,
                                   const std::stop_token& stop) {
  const std::string path = cursor_lock_path(call.store(), name);
  if (auto lock = shares ? FileLock::try_share(path) : FileLock::try_acquire(path)) return lock;
  call.out().note(fmt::format("Another process holds {}. This one takes over when it ends.", name));

  // Nothing can interrupt the wait for a lock, so it has a thread that the process may leave behind.
  std::packaged_task<FileLock()> acquire(
      [path, shares] { return shares ? FileLock::share(path) : FileLock::acquire(path); });
  std::future<FileLock> lock = acquire.get_future();
  std::stop_source either;
  const std::stop_callback relay(stop, [&] { either.request_stop(); });
  std::thread([task = std::move(acquire), either]() mutable {
    task();
    either.request_stop();
  }).detach();
  while (!either.stop_requested())
    call.log(IfMissing::kCreate).wait({}, kLastPosition, 1h, either.get_token());
  return stop.stop_requested() ? std::nullopt : std::optional(lock.get());
}

// The lowest number that is free, so that lock files do not pile up.
Worker new_worker(const std::string& store, const std::string& cursor) {
  for (std::uint64_t place = 1;; ++place) {
    std::string holder = fmt::format("{}:{}", kLockHolder, place);
    const std::string path = cursor_lock_path(store, worker_lock_name(cursor, holder));
    if (auto lock = FileLock::try_acquire(path)) return {std::move(holder), std::move(*lock)};
  }
}

}  // namespace donelog::cli
