#include <fmt/core.h>

#include "cli/client/doctor/checks.h"
#include "engine/base/text.h"
#include "projections/fleet/relay/endpoint.h"
#include "projections/fleet/relay/health.h"
#include "projections/wakes/holdups/holdups.h"

namespace donelog::cli {

void check_relay(Checkup& checkup) {
  const std::optional<Role> role = checkup.summary().role;
  const relay::Health health = relay::relay_health(checkup.store());
  if (!role && health.link == relay::Link::kStopped) return;
  std::uint64_t out = 0;
  std::uint64_t in = 0;
  for (const CursorStatus& cursor : checkup.cursors()) {
    if (cursor.name == relay::kOutCursor) out = cursor.lag;
    if (cursor.name == relay::kInCursor) in = cursor.lag;
  }
  const std::string lag =
      fmt::format("It has {} to publish, and {} to read.", counted(out, "record"), counted(in, "message"));
  if (health.link == relay::Link::kConnected)
    return checkup.pass("relay", fmt::format("The relay is connected to {}. {}", health.url, lag));
  if (health.stuck) {
    return checkup.fail("relay", fmt::format("The relay (pid {}) is stuck. {}", *health.stuck, lag),
                        "It is safe to kill it and start another. If it was only stopped, let it go on",
                        resume_command(*health.stuck));
  }
  if (health.link == relay::Link::kDisconnected) {
    return checkup.fail(
        "relay", fmt::format("The relay is cut off: {}. {}", health.error, lag),
        "It keeps trying. Mend the server, the network or the credentials, then watch the lag fall",
        checkup.command({"cursors"}));
  }
  std::vector<std::string> words{"relay", "--fleet", role->fleet};
  if (!health.url.empty()) words.push_back(health.url);
  checkup.fail(
      "relay", fmt::format("The store is in the fleet {}, and no relay runs. {}", role->fleet, lag),
      "If the fleet is gone, run `sender --leave`. Else start donelog-relay.service, or start one by hand",
      checkup.detached_command(words));
}

}  // namespace donelog::cli
