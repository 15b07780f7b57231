#pragma once

#include <span>
#include <string>

#include "cli/terminal/output.h"
#include "projections/tasks/views/audit/audit_report.h"

namespace donelog::cli {

// An audit for people. `listed` holds some of each kind's exceptions, and `program` starts a command.
void print_audit(Output& out, const AuditReport& report, std::span<const AuditException> listed,
                 const std::string& program);

}  // namespace donelog::cli
