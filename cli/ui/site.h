#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "cli/ui/live_board.h"
#include "engine/http/router.h"
#include "projections/secrets/key_watch.h"

namespace donelog::ui {

class LoopbackAuth;

// What the requests of one run of `donelog ui` share.
struct Site {
  std::string store;
  bool tasks_only = false;
  KeyWatch keys{store, /*may_write=*/false};
  LiveBoard board;
  std::optional<std::int64_t> first_stop_mark;  // It is set before `has_store`, and never again.
  std::atomic<bool> has_store = false;
};

// All that a browser can ask for: the page's files, its views and its actions. The owner's own routes are
// not passed through. The arguments must outlive the router.
http::Router router_for(Site& site, const LoopbackAuth& auth);

}  // namespace donelog::ui
