#include "engine/store/waiters.h"

#include "engine/base/on_exit.h"

namespace donelog::store {

bool Waiters::wait(const Filter& filter, Position after, Duration timeout, const std::stop_token& stop,
                   const std::function<bool()>& is_there) {
  // Far enough to mean for ever, and near enough not to overflow.
  const auto deadline = std::chrono::steady_clock::now() + std::min<Duration>(timeout, 24h * 365 * 100);
  Waiter waiter{filter, after};
  std::unique_lock lock(mutex_);
  // Listed before it looks, so that no commit falls between the look and the wait.
  const auto entry = waiters_.insert(waiters_.end(), &waiter);
  const OnExit unlist([&] {
    if (!lock) lock.lock();
    waiters_.erase(entry);
  });
  while (waiter.news == News::kLookAgain) {
    waiter.news = News::kNone;
    lock.unlock();
    if (is_there()) return true;
    lock.lock();
    waiter.changed.wait_until(lock, stop, deadline, [&] { return waiter.news != News::kNone; });
  }
  return waiter.news == News::kMatch;
}

void Waiters::notify(std::span<const Event* const> events, Position head) {
  const std::lock_guard lock(mutex_);
  for (Waiter* waiter : waiters_) {
    Position position = head;
    for (auto event = events.rbegin(); event != events.rend() && position > waiter->after; ++event) {
      if (waiter->filter.matches(**event)) {
        waiter->news = News::kMatch;
        waiter->changed.notify_one();
        break;
      }
      position = position - 1;
    }
  }
}

void Waiters::notify_all() {
  const std::lock_guard lock(mutex_);
  for (Waiter* waiter : waiters_) {
    if (waiter->news == News::kNone) waiter->news = News::kLookAgain;
    waiter->changed.notify_one();
  }
}

}  // namespace donelog::store
