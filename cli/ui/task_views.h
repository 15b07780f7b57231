#pragma once

// What the page shows of tasks, as JSON. page/api.js has the shapes.

#include <string>

#include "cli/ui/page_request.h"

namespace donelog::ui {

// One page of a list. While the log is first read, only the top of the inbox has rows.
std::string list_view(PageRequest& request);

// The open endings that a list selects, on all of its pages.
std::string choice_view(PageRequest& request);

// A task's endings in full, and its `why`.
std::string task_view(PageRequest& request);

// `stats` by team, and by the days that the page names.
std::string chart_view(PageRequest& request);

}  // namespace donelog::ui
