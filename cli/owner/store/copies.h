#pragma once

// Backups and restores. Each builds its store in a staging folder, so that it appears whole or not at all.

#include <string>

#include "cli/owner/store/verify.h"
#include "cli/protocol/maintenance_routes.h"

namespace donelog {

// Copies `store`, which is in `directory`, with its signing key and settings, and verifies the copy.
// Throws kConflict unless `to` is new or empty.
BackedUp back_up(Store& store, const std::string& directory, const std::string& to, const Progress& progress);

struct RestoreRequest {
  std::string from;
  bool salvage = false;
  std::vector<std::string> fill;  // Backups, exports or archives.
};

// Makes a store in `to` from a backup, an export, or with `salvage` what still verifies of either or of a
// damaged store. It changes nothing in `from`. Throws kConflict if `to` holds a store.
Restored restore(const RestoreRequest& request, const std::string& to, const Progress& progress);

// Throws kInvalid if one folder is within the other.
void refuse_inside(const std::string& inner, const std::string& outer);

}  // namespace donelog
