#pragma once

// What the page shows of the store as a whole, as JSON. page/api.js has the shapes.

#include <string>

#include "cli/ui/page_request.h"

namespace donelog::ui {

// The log's newest position, once it is past `after` or a second has gone by.
std::string news_view(PageRequest& request);

// The moment that `at` names.
std::string when_view(PageRequest& request);

// The runner and the subscribers. The log does not record them, so they have no past.
std::string store_view(PageRequest& request);

// In its place, until the store has been created.
std::string missing_store_view(const std::string& store);

// The first records that the subscriber `name` has parked, of those with `text` in their stream or their
// error.
std::string parked_view(PageRequest& request);

}  // namespace donelog::ui
