#pragma once

// How anyone can tell whether the store's relay runs, and reaches its server. The relay holds a lock that the
// kernel releases, pulses on it, and writes a small file when its connection changes.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <boost/describe/class.hpp>

#include "engine/base/file.h"
#include "engine/base/time.h"

namespace donelog {
class Pulse;
}

namespace donelog::relay {

enum class Link { kStopped, kDisconnected, kConnected };

constexpr auto names_of(Link /*unused*/) {
  return std::to_array<std::string_view>({"stopped", "disconnected", "connected"});
}

struct Health {
  Link link = Link::kStopped;
  std::string fleet;  // Empty if no relay has run here.
  std::string url;
  std::optional<Time> since;  // When it connected or lost the connection.
  std::string error;          // Why it is disconnected.
  // Its pid, if it is frozen or hung. It then counts as disconnected. This member is in no JSON.
  std::optional<std::int32_t> stuck;
};
BOOST_DESCRIBE_STRUCT(Health, (), (link, fleet, url, since, error))

// It needs no owner, writes nothing, waits for nothing and throws nothing.
Health relay_health(const std::string& store);

// The right to be the store's one relay.
class RelayLock {
 public:
  // Nothing if another process has it. Throws kUnavailable if the lock cannot be opened.
  static std::optional<RelayLock> try_take(const std::string& store);

  // A write that fails is passed over, since it must not stop the relay.
  void report(const Health& health) const noexcept;
  // The relay has moved on, and its next step may take this long.
  void expect(Duration allowance) const;

 private:
  RelayLock(std::string store, Fd lock);

  std::string store_;
  Fd lock_;
  std::shared_ptr<Pulse> pulse_;
};

}  // namespace donelog::relay
