#pragma once

#include "engine/subscription/local_cursors.h"

namespace donelog {

class TaskService;

// The runner decides from task state and keeps no cursor, so this shows that state as the built-in cursor
// `pickup`. `tasks` must outlive it.
BuiltIn pickup_cursor(TaskService& tasks);

}  // namespace donelog
