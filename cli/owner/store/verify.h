#pragma once

// The work that takes a store and its projections together.

#include <string>

#include "engine/base/progress.h"
#include "engine/store/store.h"
#include "projections/tasks/task_service.h"

namespace donelog {

// Checks records, tree, indexes and projections. Throws kDamaged.
Verified verify_store(Store& store, TaskService& tasks, const Progress& progress, ArchiveUse archive);

}  // namespace donelog
