#pragma once

// What the reader of marker files found in a marker folder, and what became of it. `Tasks::ingest` decides.

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/base/time.h"
#include "engine/json/json.h"
#include "projections/tasks/model/vocabulary.h"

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

// Of a result's collector envelope.
enum class Proof { kNotNeeded, kPending, kPassed, kFailed };

constexpr auto names_of(Proof /*unused*/) {
  return std::to_array<std::string_view>({"not_needed", "pending", "passed", "failed"});
}

struct FileReport {
  std::string task;
  std::string name;    // Within the folder. With the next two, it is the file's identity.
  std::string sha256;  // Of its bytes, in hex.
  Time time;           // When it was modified.
  // When its inode last changed. A marker that is renamed to say "handled" keeps its modification time.
  std::optional<Time> renamed;
  FileKind kind = FileKind::kEnding;
  bool adopt = false;  // It is history: an ending that it brings wakes nobody.

  TaskState state = TaskState::kDone;
  std::string reason;
  std::string report;
  std::string path;  // Of a result file, for the envelope.
  json::Raw data;    // What else the file holds.
  bool wake = true;
  CallbackContext callback_context = CallbackContext::kUnresolved;
  // Report a pending file again, with the proof's answer, to settle it.
  Proof proof = Proof::kNotNeeded;
};
BOOST_DESCRIBE_STRUCT(FileReport, (),
                      (task, name, sha256, time, renamed, kind, adopt, state, reason, report, path, data,
                       wake, callback_context, proof))

// The files are taken in order, and recorded with one sync. Each is read once, so the request needs no id.
struct Ingest {
  std::vector<FileReport> files;
  bool dry_run = false;  // Decide, and record nothing.
};
BOOST_DESCRIBE_STRUCT(Ingest, (), (files, dry_run))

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

struct Ingested {
  FileOutcome outcome{};
  Pickup pickup{};  // The task's, once all of the request's files are in.
  TaskState state{};
};
BOOST_DESCRIBE_STRUCT(Ingested, (), (outcome, pickup, state))

}  // namespace donelog
