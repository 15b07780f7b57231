#pragma once

#include <functional>
#include <span>

#include "engine/base/progress.h"
#include "engine/log/log.h"
#include "projections/tasks/model/fact.h"
#include "projections/tasks/views/audit/audit_report.h"

namespace donelog {

// The records that a query's times select.
struct Window {
  std::optional<Moment> first;  // None if there are none.
  std::optional<Moment> last;
};

// Throws kInvalid if it ends before it begins.
Window window_of(Log& log, const AuditQuery& query);

// Visits the window's task events, each with when it was recorded. With `teams`, it visits only what concerns
// their endings, and reads the window twice.
void replay(Log& log, const Window& window, std::span<const std::string> teams,
            const std::function<void(const Fact&, Time recorded)>& visit, const Progress& progress);

}  // namespace donelog
