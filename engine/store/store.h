#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "engine/base/progress.h"
#include "engine/base/time.h"
#include "engine/log/local_log.h"
#include "engine/log/state_store.h"
#include "engine/proof/redaction.h"
#include "engine/proof/tree.h"
#include "engine/store/activity.h"
#include "engine/store/options.h"

namespace donelog {

struct Verified {
  std::uint64_t size = 0;
  std::uint64_t stubs = 0;
  std::uint64_t archived = 0;
  std::uint64_t unchecked = 0;  // Of those, the ones whose files are missing, or were not asked for.
};

struct Erased {
  std::optional<Position> event;  // The last that tells of it. None if all were stubs already.
  std::uint64_t unreached = 0;    // Records whose file of the archive is missing, and still has them.
};

struct ArchiveJob {
  std::string directory;  // Absolute. It must exist, unless this is a dry run.
  Position through{};
  bool dry_run = false;
  // What a record's remnant is to keep, or nothing if the record must stay. It may call the store's log and
  // state.
  std::function<std::optional<Erasure>(const Record&)> choose = [](const Record&) { return Erasure{}; };
};

struct Archived {
  std::uint64_t records = 0;
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;  // Of those.
};

struct TableCheck {
  std::uint64_t table = 0;
  std::optional<Error> damage;
};

// A log on disk, with its Merkle tree and the state of its subscribers.
// One process may hold a store at a time. Any of its threads may use it.
class Store {
 public:
  // Opens the store in `directory`, or creates it. `clock` must outlive the store.
  // If the disk is full or read-only it opens for reading, and writes resume when they can.
  // Throws kDamaged if it lacks a record that was acknowledged, and kUnavailable if its format is newer or
  // another process holds it. In each case it has changed nothing.
  Store(const std::string& directory, const Clock& clock, const StoreOptions& options = {});
  ~Store();

  // Whether `directory` holds a store, whole or not.
  static bool exists(const std::string& directory);

  LocalLog& log();
  StateStore& state();
  Tree& tree();
  bool is_read_only() const;
  // Every read and write waits meanwhile, which is long if the indexes are being rebuilt.
  bool is_reopening() const;
  Activity activity() const;

  // Reads every block of the first table whose number is past `after`. Nothing if there is none.
  std::optional<TableCheck> check_next_table(std::uint64_t after);

  // The calls below take turns with each other.

  // Checks every record, the tree and the indexes, up to the head at the time of the call, and the archive's
  // files unless `archive` is kNone. Appends go on. Throws kDamaged, and names the first bad position where
  // that can be known.
  Verified verify(const Progress& progress = no_progress, ArchiveUse archive = ArchiveUse::kOptional);

  // Derives the tree and the indexes from the records again, unless those fail their check. Other calls wait
  // while it indexes. If it is cut short, the next opening finishes it.
  void rebuild_indexes(const Progress& progress = no_progress);

  // Replaces records with stubs, in the archive too. Each step takes some of them, and appends the event that
  // vouches for those. Reads and appends go on. On return no file holds the old bytes; if it is cut short,
  // the next opening and `settle_archive` see to that for the steps that were made.
  Erased redact(std::span<const Erasure> erasures, const std::string& reason, const std::string& token = {},
                const Progress& progress = no_progress);
  // Rewrites the state's tables, so that no file holds a value that was erased or overwritten.
  void purge_state();

  // Moves records into files in a folder, and leaves their remnants. Each step makes one file, and an event
  // that tells of it. The store's notes about its own log stay. Reads and appends go on.
  Archived archive(const ArchiveJob& job, const Progress& progress = no_progress);
  // Completes or removes the files that a crash left half made, as `redact` and `archive` do too. Then erases
  // from the files what was redacted while they were out of reach.
  void settle_archive();

  // Makes a new store in `directory` with this one's id, its state, and its records up to at least the head
  // at the time of the call. The two share no file. Appends go on. Returns the copy's head.
  Position copy_to(const std::string& directory, const Progress& progress = no_progress);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace donelog
