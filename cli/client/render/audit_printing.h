#pragma once

#include <span>
#include <string>

#include "cli/terminal/output.h"
#include "projections/tasks/views/audit/audit_report.h"
#include "projections/tasks/views/audit/comparison.h"

namespace donelog::cli {

// An audit for people. `listed` holds some of each kind's exceptions, and `program` starts a command.
void print_audit(Output& out, const AuditReport& report, std::span<const AuditException> listed,
                 const std::string& program);

void print_comparison(Output& out, const Comparison& comparison, std::span<const ComparedEnding> listed);

}  // namespace donelog::cli
