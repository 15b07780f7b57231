#pragma once

#include <string>

#include "cli/ui/live_board.h"
#include "cli/ui/loopback_auth.h"
#include "engine/http/router.h"

namespace donelog::ui {

// All that a browser can ask for: the page's files, its views, and three actions. The owner's own routes are
// not passed through. The arguments must outlive the router.
http::Router site_for(const std::string& store, const LoopbackAuth& auth, LiveBoard& board, KeyWatch& keys);

}  // namespace donelog::ui
