#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "engine/base/file.h"
#include "projections/fleet/election/membership.h"
#include "projections/tasks/death_watch.h"

namespace donelog {

// Sweeps a store's `DeathWatch` whenever there may be something to find, and otherwise sleeps in the kernel.
// Each sweep also notices if another machine has taken over the sending. Its arguments must outlive it.
class SweepLoop {
 public:
  using Warn = std::function<void(std::string_view)>;

  // The first sweep is over when this returns. One that fails earns a warning, and is tried again.
  SweepLoop(TaskService& tasks, Log& log, const std::string& store, KeyWatch& keys, const Clock& clock,
            Warn warn);

  // Whether a death or a deadline would go unseen if the owner left now. Any thread may ask.
  bool is_pending() const;

 private:
  void sweep();
  void follow(const NextSweep& next_sweep);
  void await_cause(const std::stop_token& stop);
  void keep_watch(const std::stop_token& stop);
  void ring_on_records(const std::stop_token& stop);

  Log& log_;
  std::string folder_;
  Warn warn_;
  Membership membership_;
  DeathWatch watch_;
  Fd bell_;                                                     // Readable after a task event.
  Fd arrivals_;                                                 // Readable when `folder_` changes.
  Fd alarm_;                                                    // Readable at the next deadline.
  std::map<std::pair<std::int32_t, std::uint64_t>, Fd> exits_;  // By pid and start.
  bool must_poll_ = false;  // Something has no descriptor to announce it, or the last sweep failed.
  std::string trouble_;
  std::atomic<bool> pending_ = false;
  std::atomic<Position> seen_{};
  std::jthread listener_;
  std::jthread sweeper_;
};

}  // namespace donelog
