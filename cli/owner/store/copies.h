#pragma once

// Backups and restores. Each builds its store in a staging folder, so that it appears whole or not at all.

#include <string>

#include "cli/owner/store/verify.h"
#include "cli/protocol/maintenance_routes.h"

namespace donelog {

// Copies `store`, which is in `directory`, with its signing key and settings, and verifies the copy.
// Throws kConflict unless `to` is new or empty.
BackedUp back_up(Store& store, const std::string& directory, const std::string& to, const Progress& progress);

// Makes a store in `to` from a backup, an export, or with `salvage` what still verifies of either or of a
// damaged store. It changes nothing in `from`. Throws kConflict if `to` holds a store.
Restored restore(const std::string& from, const std::string& to, bool salvage, const Progress& progress);

}  // namespace donelog
