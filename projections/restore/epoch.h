#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/log/gap.h"
#include "engine/proof/redaction.h"
#include "projections/tasks/task_service.h"

namespace donelog {

struct Origin {
  bool salvaged = false;
  std::optional<std::uint64_t>
      lost;             // Acknowledged records that could not be carried over, if that is known.
  Redaction unvouched;  // Stubs and remnants whose events were among them.
  std::vector<Gap> gaps;
  std::string store;  // The old store's folder, where endings may wait that never reached its log.
};

struct Epoch {
  std::uint64_t number = 0;       // A store that was never restored is in epoch 1.
  std::uint64_t unrecorded = 0;   // Endings that were waiting in the old store.
  std::uint64_t doubted = 0;      // Tasks whose wakes became uncertain.
  std::set<std::string> streams;  // Those that the gaps are known to touch.
  std::set<std::string> tasks;    // Of those.
  bool may_lack_redactions = false;
};

// Readies a restored store for use. Whatever happened after its last record is unknown, so it records the
// restore and the endings that were waiting, ends the attempts whose processes are gone, lets no wake go out
// that may have gone out already, and moves back any cursor that is past the head. Each task that has lost a
// record is quarantined, since that may have been its ending. A member of a fleet can learn the rest from its
// relay, so it leaves its attempts and debts as they were.
Epoch begin_epoch(LocalLog& log, StateStore& state, TaskService& tasks, const Origin& origin,
                  const Clock& clock);

}  // namespace donelog
