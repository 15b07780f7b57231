#pragma once

#include <functional>

#include "engine/base/progress.h"
#include "engine/log/log.h"
#include "projections/tasks/views/audit/audit_report.h"

namespace donelog {

// Replays the window's task events once, and judges each ending in it by what was known at the window's end.
// It reads the log alone, so it neither trusts a projection nor holds up a writer.
// `list` gets the exceptions by kind, the open ones first, then by position.
// Throws kInvalid if the window ends before it begins.
AuditReport audit(Log& log, const AuditQuery& query, const std::function<void(AuditException)>& list,
                  const Progress& progress = no_progress);

}  // namespace donelog
