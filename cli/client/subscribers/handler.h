#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/subscription/subscriber.h"

namespace donelog::cli {

// Gives each record to a run of `argv`, as `subscribe` describes. `scratch` is a path of this worker's own,
// at which the handler may name a time to put its record off until. Failures go to `warn`, and `program` is
// as in `Invocation`.
struct Handler {
  std::vector<std::string> argv;
  Duration timeout{};
  std::string scratch;
  std::string program;
  std::function<void(const Error&)> warn;
};

void deliver_to(const Handler& handler, Cursors& cursors, Subscriber subscriber, const std::stop_token& stop);

}  // namespace donelog::cli
