#pragma once

#include <chrono>
#include <optional>

#include "cli/client/args/invocation.h"
#include "projections/tasks/commands/attempt_folder.h"
#include "projections/tasks/commands/start.h"

namespace donelog::cli {

// The silence after which a server takes a `run` that was given no --idle for lost.
inline constexpr Duration kRunSilence = 2min;

// A server can see neither the processes of a `run` nor its output, so `run` tells it of them. With --idle it
// passes on the executor's own signs of life, and otherwise that it is there itself.
class RunBeats {
 public:
  // The arguments must outlive it.
  RunBeats(Invocation& call, const Running& running, const AttemptFolder& folder);

  // Call it often. It delivers what was saved, beats if that is due, and ends the executor if the answer is
  // that it was cancelled. It never throws.
  void tick();

 private:
  void beat();

  Invocation& call_;
  const Running& running_;
  const AttemptFolder& folder_;
  std::optional<Duration> idle_;
  std::optional<Time> told_;  // The last sign of life that the server has had.
  std::chrono::steady_clock::time_point beat_due_;
  std::chrono::steady_clock::time_point delivery_due_;
  bool is_cancelled_ = false;
};

}  // namespace donelog::cli
