// The steps of `init`. Each does nothing if it has been done, and each undoing takes out only what `init` put
// in.
#pragma once

#include <string>

#include "cli/client/init/changes.h"

namespace donelog::cli {

// Has [pickup] send notices to `url`. Returns whether that is new. Throws kConflict if it has another sender.
bool set_up_notices(Changes& changes, const std::string& url);
void undo_notices(Changes& changes);

// Each throws kInvalid or kUnavailable, naming the file, and leaves it as it is, if it cannot be parsed or
// written.
void set_up_hooks(Changes& changes, Hooks hooks);
void undo_hooks(Changes& changes, Hooks hooks);

// Switches sending on, and starts a runner unless one is alive. `enable_file` is absolute.
void start_sending(Changes& changes, const std::string& enable_file);
void undo_sending(Changes& changes, const std::string& enable_file);

}  // namespace donelog::cli
