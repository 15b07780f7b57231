#pragma once

#include <stop_token>
#include <string>

#include "engine/store/store.h"
#include "engine/subscription/cursors.h"
#include "projections/tasks/task_service.h"

namespace donelog {

// The owner's routine work, until a stop: it checks the store's tables one at a time, and archives if the
// settings say so. Each goes on where the last owner left off, and neither keeps an owner up.
void take_care(const std::stop_token& stop, Store& store, const std::string& directory, TaskService& tasks,
               Cursors& cursors);

}  // namespace donelog
