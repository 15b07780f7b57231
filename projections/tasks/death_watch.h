#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/log/log.h"
#include "projections/secrets/key_watch.h"
#include "projections/tasks/task_service.h"

namespace donelog {

// What should bring on the next sweep, besides `DeathWatch::has_news` and a new file in `unrecorded/`.
struct NextSweep {
  std::vector<ProcessId> processes;  // The end of any of these.
  std::optional<Time> deadline;

  bool is_pending() const { return !processes.empty() || deadline; }
};

// Finds the endings that nobody reports: deaths, missed deadlines, silences and saved requests. One thread
// steps it. Its arguments must outlive it.
class DeathWatch {
 public:
  using Probe = std::function<Liveness(const ProcessId&)>;

  DeathWatch(TaskService& tasks, Log& log, std::string store, KeyWatch& keys, const Clock& clock,
             Probe probe = donelog::probe);

  // Records all that there is to find now. Throws if the log cannot be written; sweeping again is safe.
  NextSweep sweep();

  // Whether a record since the last sweep changes what there is to watch. It reads only the new records.
  bool has_news();
  // The position through which the last sweep's result is known to hold.
  Position seen() const { return seen_; }

 private:
  // Whether all of its processes are gone. If one is worth waiting for, it goes into `next_sweep`.
  bool has_died(const WatchedAttempt& watched, NextSweep& next_sweep) const;
  // When it will have been silent for too long, if nothing comes from it.
  Time end_of_silence(const WatchedAttempt& watched) const;
  void remove_spent_folders();

  TaskService& tasks_;
  Log& log_;
  std::string store_;
  KeyWatch& keys_;
  const Clock& clock_;
  Probe probe_;
  std::set<std::string> watched_;
  Position seen_{};
};

}  // namespace donelog
