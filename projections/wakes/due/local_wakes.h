#pragma once

#include <cstdint>

#include "projections/wakes/due/wakes.h"

namespace donelog {

class TaskService;

// `Wakes` in the owner. Any thread may call it, and `tasks` must outlive it.
class LocalWakes : public Wakes {
 public:
  explicit LocalWakes(TaskService& tasks) : tasks_(tasks) {}

  DueWakes due(const WakePolicy& policy) override;
  Wake begin(const BeginWake& request) override;
  void report(const WakeReport& report) override;
  void hold(const Holds& holds) override;

  // For a store that may have lost its newest records: each open ending whose wake may have gone out becomes
  // uncertain, with no reminder. Returns how many tasks that touched. In a fleet that goes only for the
  // endings recorded since the restore, as the sending machine knows about the others.
  std::uint64_t doubt_wakes();

 private:
  TaskService& tasks_;
};

}  // namespace donelog
