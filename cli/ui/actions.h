#pragma once

// What the page can change. Each takes a JSON body and gives JSON, whose shapes are in page/api.js.

#include <string>

#include "cli/ui/page_request.h"

namespace donelog::ui {

// These three take endings by position, so that none can be touched which the page did not show or count.
// They give back those that they changed.
std::string acknowledge(PageRequest& request);
std::string wake(PageRequest& request);
std::string reopen(PageRequest& request);

// Does what `donelog cancel` does to one attempt, its processes included.
std::string cancel(PageRequest& request);

// Delivers a subscriber's parked records again.
std::string retry(PageRequest& request);

}  // namespace donelog::ui
