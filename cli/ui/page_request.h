#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cli/protocol/task_routes.h"
#include "cli/ui/live_board.h"
#include "engine/client/remote_cursors.h"
#include "engine/client/remote_log.h"
#include "engine/http/call.h"
#include "projections/secrets/secrets.h"

namespace donelog::ui {

// The moment that a view answers for.
struct When {
  Position position{};
  Time time;
  bool is_past = false;
  Position head{};
};
BOOST_DESCRIBE_STRUCT(When, (), (position, time, is_past, head))

// One request from the page, with its own way to the owner.
struct PageRequest {
  const http::Call& call;
  const std::string& store;
  bool tasks_only;  // No application's event may be read.
  LiveBoard& board;
  std::shared_ptr<const Secrets> secrets;
  Connection& owner;
  RemoteLog log{owner};
  RemoteCursors cursors{owner};
  Time now = SystemClock().now();

  // The moment of the parameter `at`, which is a position or a time. Without it, the present.
  When when(const http::Parameters& parameters);
};

}  // namespace donelog::ui
