#pragma once

#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "projections/markers/folder.h"
#include "projections/markers/ingest.h"

namespace donelog {

enum class FileFate {
  kAnswered,  // The owner has its report.
  kWaiting,   // It may be half written.
  kUnfilled,  // It gives no reason, and is so new that its content or its `finish` may follow.
  kUnknown,   // It is no file of a task's.
  kSkipped,   // It is gone, or `mirror` wrote it.
};

// What became of one entry.
struct Taken {
  Entry entry;
  FileFate fate = FileFate::kSkipped;
  FileReport report;  // For an unknown or a waiting file, `reason` says why.
  Ingested answer;
  Time ready_at;  // When to read it again, if it waits.
};

struct IntakeSettings {
  Time adopt_before = Time::min();  // Older files are history.
  Duration settle{};                // How long a file that does not parse may wait.
  Duration grace{};                 // How long an ending with no reason does.
  bool dry_run = false;
};

// Reads files and reports them to the owner.
struct Intake {
  const Folder& folder;
  Ingester ingest;
  const Clock& clock;
  IntakeSettings settings;

  // Takes the entries a batch at a time, oldest task first. A batch has the ledger's rows first, and then
  // files by modification time. One task's entries share a batch, so no runner sees an ending without the
  // file that calls off its wake, and a dry run answers as a real one would. Returns false if `stop` cut it
  // short. Throws what `ingest` throws, except for kInvalid.
  bool take(Listing entries, const std::function<void(std::span<const Taken>)>& visit,
            const std::stop_token& stop = {}) const;

  // Reports those of `batch` that are to be answered, and fills in the answers.
  void report(std::span<Taken> batch) const;
};

}  // namespace donelog
