#include "projections/markers/file_verdicts.h"

#include <optional>

namespace donelog {
namespace {

std::optional<Verdict> verdict_of(const Taken& taken) {
  const auto verdict = [&](VerdictKind kind, std::string reason) {
    return verdict_on(taken, kind, std::move(reason));
  };
  switch (taken.answer.outcome) {
    case FileOutcome::kAdopted:
      return verdict(VerdictKind::kSkipTerminal, "it is history, and was adopted");
    case FileOutcome::kNoWake:
      return verdict(VerdictKind::kNoopNotTarget, "it asks for no wake");
    case FileOutcome::kRepeat:
      return verdict(VerdictKind::kSkipDedupe, "it repeats an ending");
    case FileOutcome::kStale:
      return verdict(VerdictKind::kSkipTerminal, "it is older than the task's start or its latest ending");
    case FileOutcome::kHandled:
      return verdict(VerdictKind::kSkipTerminal, "the old system has handled it");
    case FileOutcome::kWakeBuilt:
      return verdict(VerdictKind::kSkipTerminal, "the old system has built its wake");
    case FileOutcome::kInLedger:
      return verdict(VerdictKind::kSkipDedupe, "the ledger says that its wake was built");
    case FileOutcome::kQuarantined:
      return verdict(VerdictKind::kQuarantine, taken.report.kind == FileKind::kUntrusted
                                                   ? taken.report.reason
                                                   : "the proof command refused it");
    case FileOutcome::kSeen:
    case FileOutcome::kOwed:
    case FileOutcome::kPending:
      break;
  }
  return std::nullopt;
}

}  // namespace

Verdict verdict_on(const Taken& taken, VerdictKind kind, std::string reason) {
  return {.verdict = kind,
          .task = taken.report.task,
          .file = taken.entry.meaning.role == FileRole::kLedgerRow ? taken.report.name : taken.entry.name,
          .reason = std::move(reason)};
}

std::vector<Verdict> settled_verdicts(std::span<const Taken> batch) {
  std::vector<Verdict> verdicts;
  for (const Taken& taken : batch) {
    if (taken.fate != FileFate::kAnswered) continue;
    // A row is worth a line only where it calls off a wake.
    if (taken.report.kind == FileKind::kLedgerRow && taken.answer.outcome != FileOutcome::kInLedger) continue;
    if (auto verdict = verdict_of(taken)) verdicts.push_back(std::move(*verdict));
  }
  return verdicts;
}

}  // namespace donelog
