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
  RunBeats(const Invocation& call, const Running& running, const AttemptFolder& folder);

  // Call it often. It beats if that is due, and never throws.
  void tick();

 private:
  const Invocation& call_;
  const Running& running_;
  const AttemptFolder& folder_;
  std::optional<Duration> idle_;
  std::optional<Time> told_;  // The last sign of life that the server has had.
  std::chrono::steady_clock::time_point due_;
};

}  // namespace donelog::cli
