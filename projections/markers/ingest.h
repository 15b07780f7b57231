#pragma once

// What the reader of marker files found in a marker folder, and what became of it. rules.h decides.

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/base/time.h"
#include "engine/json/json.h"
#include "projections/tasks/model/debt.h"
#include "projections/tasks/model/file_kinds.h"
#include "projections/tasks/model/vocabulary.h"

namespace donelog {

class TaskService;

// Of a result's collector envelope.
enum class Proof { kNotNeeded, kPending, kPassed, kFailed };

constexpr auto names_of(Proof /*unused*/) {
  return std::to_array<std::string_view>({"not_needed", "pending", "passed", "failed"});
}

struct FileReport {
  TaskId task;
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
  std::string team;
};
BOOST_DESCRIBE_STRUCT(FileReport, (),
                      (task, name, sha256, time, renamed, kind, adopt, state, reason, report, path, data,
                       wake, callback_context, proof, team))

// The files are taken in order, and recorded with one sync. Each is read once, so the request needs no id.
struct Ingest {
  std::vector<FileReport> files;
  bool dry_run = false;  // Decide, and record nothing.
};
BOOST_DESCRIBE_STRUCT(Ingest, (), (files, dry_run))

struct Ingested {
  FileOutcome outcome{};
  Pickup pickup{};  // The task's, once all of the request's files are in.
  TaskState state{};
  std::string team;
};
BOOST_DESCRIBE_STRUCT(Ingested, (), (outcome, pickup, state, team))

// In the owner: decides and records. An answer for each file.
std::vector<Ingested> ingest(TaskService& tasks, const Ingest& request);

// How the reader of marker files reaches that.
using Ingester = std::function<std::vector<Ingested>(const Ingest&)>;

}  // namespace donelog
