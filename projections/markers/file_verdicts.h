#pragma once

#include <span>
#include <vector>

#include "projections/markers/intake.h"
#include "projections/wakes/runner/verdict.h"

namespace donelog {

Verdict verdict_on(const Taken& taken, VerdictKind kind, std::string reason);

// A verdict for each file of `batch` that the owner has settled just now. One that owes a wake has none,
// since the pass speaks for its task.
std::vector<Verdict> settled_verdicts(std::span<const Taken> batch);

}  // namespace donelog
