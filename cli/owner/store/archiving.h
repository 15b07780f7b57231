#pragma once

#include <string>

#include "cli/protocol/maintenance_routes.h"
#include "engine/store/store.h"

namespace donelog {

// Archives what is old enough and no longer needed of `store`, which is in `directory`. Throws kInvalid for a
// folder that cannot be the archive.
ArchiveReply archive_old(Store& store, const std::string& directory, TaskService& tasks, Cursors& cursors,
                         const ArchiveRequest& request, const Progress& progress);

}  // namespace donelog
