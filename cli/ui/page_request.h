#pragma once

#include <string>

#include "cli/protocol/task_routes.h"
#include "cli/ui/live_board.h"
#include "engine/client/remote_cursors.h"
#include "engine/client/remote_log.h"
#include "engine/http/call.h"
#include "projections/secrets/secrets.h"

namespace donelog::ui {

// One request from the page, with its own way to the owner.
struct PageRequest {
  const http::Call& call;
  const std::string& store;
  LiveBoard& board;
  const Secrets& secrets;
  Connection& owner;
  RemoteLog log{owner};
  RemoteCursors cursors{owner};
  Time now = SystemClock().now();
};

}  // namespace donelog::ui
