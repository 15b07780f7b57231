#pragma once

// The terms in which a `FileRead` fact says what a marker file was, and what came of it.

#include <array>
#include <string_view>

namespace donelog {

enum class FileKind {
  kEnding,     // A marker or a result, which says that the task ended in `state`.
  kProcessed,  // The same, and the old system has built its wake.
  kHandled,    // The old system has handled the task's endings up to the file's time.
  kWakeBuilt,  // The old system has built a wake for them.
  kLedgerRow,  // It has built a wake for the result whose digest is `sha256`. The time is not used.
  kUntrusted,  // It cannot be read as its name promises. `reason` says why.
};

constexpr auto names_of(FileKind /*unused*/) {
  return std::to_array<std::string_view>(
      {"ending", "processed", "handled", "wake_built", "ledger_row", "untrusted"});
}

enum class FileOutcome {
  kSeen,       // It was read before. Nothing was recorded.
  kOwed,       // It brought an ending that owes a wake.
  kAdopted,    // It brought an ending as history.
  kNoWake,     // It brought an ending that asks for no wake, or called off the wake of one.
  kRepeat,     // It repeats an ending, or is a ledger row that calls off no wake.
  kStale,      // It is older than the attempt's start or its latest ending.
  kHandled,    // The old system has handled the task.
  kWakeBuilt,  // The old system has built the task's wake.
  kInLedger,   // The same, by the ledger.
  kPending,  // Its ending awaits the proof. It says so each time that it is reported, until that is settled.
  kQuarantined,
};

constexpr auto names_of(FileOutcome /*unused*/) {
  return std::to_array<std::string_view>({"seen", "owed", "adopted", "no_wake", "repeat", "stale", "handled",
                                          "wake_built", "in_ledger", "pending", "quarantined"});
}

}  // namespace donelog
