#pragma once

// What the page shows of tasks, as JSON. page/api.js has the shapes. The parameter `at`, a position or a
// time, asks about a past moment.

#include <string>

#include "cli/ui/page_request.h"

namespace donelog::ui {

// One page of the inbox or of all tasks, with their timelines.
std::string list_view(PageRequest& request);

// A task's `why`, and its newest records.
std::string task_view(PageRequest& request);

}  // namespace donelog::ui
