#pragma once

// What the page shows of the log itself, as JSON. page/api.js has the shapes. Each asks the owner's indexes,
// and under `tasks_only` throws kForbidden for all but a task's own records.

#include <string>

#include "cli/ui/page_request.h"

namespace donelog::ui {

// One page of the records that match a filter, newest first: the newest of all, or those next to `before` or
// `after`.
std::string events_view(PageRequest& request);

// The first names of streams and of types that start with a prefix.
std::string names_view(PageRequest& request);

// All of one record.
std::string record_view(PageRequest& request);

}  // namespace donelog::ui
