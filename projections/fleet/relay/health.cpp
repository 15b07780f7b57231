#include "projections/fleet/relay/health.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "engine/json/state_file.h"
#include "engine/process/pulse.h"
#include "engine/process/visible_lock.h"

namespace donelog::relay {
namespace {

constexpr const char* kLockName = "/relay.lock";
constexpr const char* kHealthName = "/relay.health";
const SystemClock kClock;

}  // namespace

Health relay_health(const std::string& store) {
  Health health = json::read_state_file<Health>(store + kHealthName).value_or(Health{});
  const Fd file(open((store + kLockName).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file || !has_visible_lock(file)) return {.fleet = health.fleet, .url = health.url};
  const Time now = kClock.now();
  const std::optional<LastPulse> pulse = last_pulse(file);
  if (!pulse || !pulse->is_stuck(now)) return health;
  return {.link = Link::kDisconnected,
          .fleet = health.fleet,
          .url = health.url,
          .since = std::min(pulse->time, now),
          .error = "its process (pid " + std::to_string(pulse->pid) + ") is stuck",
          .stuck = pulse->pid};
}

RelayLock::RelayLock(std::string store, Fd lock)
    : store_(std::move(store)),
      lock_(std::move(lock)),
      pulse_(std::make_shared<Pulse>(lock_.get(), kClock)) {}

void RelayLock::expect(Duration allowance) const {
  pulse_->expect(allowance);
}

std::optional<RelayLock> RelayLock::try_take(const std::string& store) {
  make_private_directory(store);
  const std::string path = store + kLockName;
  Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (file && take_visible_lock(file)) return RelayLock(store, std::move(file));
  if (file && errno == EAGAIN) return std::nullopt;
  throw system_error("cannot lock " + path);
}

void RelayLock::report(const Health& health) const noexcept {
  try {
    replace_file(store_ + kHealthName, json::encode(health), Durability::kLazy);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next change tries again.
  }
}

}  // namespace donelog::relay
