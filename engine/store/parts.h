#pragma once

#include <mutex>
#include <string>

#include "engine/store/store.h"
#include "engine/store/stored_log.h"
#include "engine/store/stored_state.h"

namespace donelog {

// What a store is made of, for the files that share its work.
struct Store::Parts final : Tree {
  Parts(const std::string& directory, const Clock& its_clock, const StoreOptions& given);

  Hash hash_of(Subtree subtree) override;

  // The turn to pass over all records, or to replace some. After a replacement that failed, its lines may
  // show while its event is hidden, which would look like damage. Reopening settles that, or throws
  // kUnavailable.
  std::unique_lock<std::mutex> take_turn();
  // The same, once the store can be written and the archive has no drafts.
  std::unique_lock<std::mutex> take_turn_to_replace();
  // Gets the lines that have been replaced off the disk.
  void purge();

  const Clock& clock;
  StoreOptions options;
  Fd held;
  store::Waiters waiters;
  store::Gate gate;
  store::StoredLog log;
  store::StoredState state{gate};
  // A check or a copy that overlapped a redaction could meet a stub and not its voucher.
  std::mutex care;
};

}  // namespace donelog
