#pragma once

// A row's id comes from its content, so a row that two files hold is taken for one event. Whether it is one,
// only the user knows. This finds such rows from the log alone, by the commits that imported them.

#include "cli/protocol/import_routes.h"
#include "engine/base/progress.h"
#include "engine/log/local_log.h"

namespace donelog {

// A row counts as another file's if it was imported before this file's first row, or together with a row
// that this file lacks. Neither holds for a file that has only grown or moved.
// Adding is safe to repeat, also once the file has grown. Throws kInvalid for spans that are not in the log.
SharedRows settle_shared_rows(LocalLog& log, const SharedRowsRequest& request, const Progress& progress);

}  // namespace donelog
