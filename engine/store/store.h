#pragma once

#include <cstdint>
#include <memory>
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
  Activity activity() const;

  // The calls below take turns with each other.

  // Checks every record, the tree and the indexes, up to the head at the time of the call. Appends go on.
  // Throws kDamaged, and names the first bad position where that can be known.
  Verified verify(const Progress& progress = no_progress);

  // Derives the tree and the indexes from the records again, unless those fail their check. Other calls wait
  // while it indexes. If it is cut short, the next opening finishes it.
  void rebuild_indexes(const Progress& progress = no_progress);

  // Replaces records with stubs and appends the event that vouches for them, in one step. On return no file
  // of the store holds the old bytes; if it is cut short, the next opening sees to that. Returns the event's
  // position, or nothing if all were stubs already.
  std::optional<Position> redact(std::span<const Erasure> erasures, const std::string& reason,
                                 const std::string& token = {});

  // Makes a new store in `directory` with this one's id, its state, and its records up to at least the head
  // at the time of the call. The two share no file. Appends go on. Returns the copy's head.
  Position copy_to(const std::string& directory, const Progress& progress = no_progress);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace donelog
