#pragma once

#include <functional>
#include <stop_token>

#include "engine/log/log.h"
#include "projections/wakes/runner/feed.h"
#include "projections/wakes/runner/runner.h"

namespace donelog {

// Makes a pass whenever a task event, the time, the enable file or the key may have made something due, and
// sleeps without the lock in between. Returns on `stop`, once a send that is under way is recorded, or when
// someone stops the owner. It outlasts kUnavailable, and tells `on_trouble`, which must not throw, once for
// each outage. A `feed` is read before each pass, and may bring one on.
void run_continuously(Runner& runner, Log& log, const Clock& clock, const std::stop_token& stop,
                      const std::function<void(const Error&)>& on_trouble, Feed* feed = nullptr);

}  // namespace donelog
