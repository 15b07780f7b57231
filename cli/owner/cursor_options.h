#pragma once

#include <string>

#include "engine/subscription/local_cursors.h"

namespace donelog {

class KeyWatch;
class TaskService;
namespace relay {
class LocalEndpoint;
}

// How the owner's cursors meet the rest of the store in `directory`: its built-in subscribers, the locks of
// `subscribe`, and its sealed keys. The other arguments must outlive the result.
CursorOptions cursor_options(const std::string& directory, TaskService& tasks, relay::LocalEndpoint& endpoint,
                             KeyWatch& keys);

}  // namespace donelog
