#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "engine/base/progress.h"
#include "engine/subscription/projection.h"

namespace donelog {

// Feeds a projection the records after its cursor, and saves its state and the cursor in one write, so that
// each record counts exactly once. It runs no thread of its own, and serves one thread at a time.
class Projector {
 public:
  // The arguments must outlive it.
  Projector(Log& log, StateStore& store, Projection& projection);

  // Applies every record up to the head, and returns the state. It starts from the first record if another
  // version of the projection has saved anything. It works on a store that cannot be written.
  const State& catch_up(const Progress& progress = {});

  // Saves the state with the cursor. `catch_up` does so too, whenever much is unsaved.
  // If a lock guards this object, give it as `held`, and it is released during the write. Other threads may
  // then catch up and read, but must not call `save` or `reset`.
  void save(std::unique_lock<std::mutex>* held = nullptr);

  // Forgets the state and the cursor, so that the next `catch_up` starts from the first record.
  void reset();

  // Throws kDamaged unless `replay`, of the same projection into another StateStore, has the same state.
  // No record that the projection takes may be appended meanwhile.
  void check_against(Projector& replay);

  // The state reflects the log through here.
  Position cursor();

 private:
  void apply(std::string_view lines);
  void advance(Position position);
  bool finds_other_version();
  void forget();

  Log& log_;
  StateStore& store_;
  Projection& projection_;
  Filter filter_;
  std::string cursor_key_;
  State state_;
  std::optional<Position> saved_;  // None until it has been read.
  Position cursor_{};
};

}  // namespace donelog
