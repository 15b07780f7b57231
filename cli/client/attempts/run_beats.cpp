#include "cli/client/attempts/run_beats.h"

#include <algorithm>

#include "cli/client/attempts/attempts.h"
#include "cli/protocol/task_routes.h"

namespace donelog::cli {

RunBeats::RunBeats(const Invocation& call, const Running& running, const AttemptFolder& folder)
    : call_(call), running_(running), folder_(folder), idle_(call.duration(kIdleFlag.name)) {}

void RunBeats::tick() {
  if (std::chrono::steady_clock::now() < due_) return;
  const std::optional<Time> sign = folder_.last_sign_of_life(Time::max());
  if (idle_ && sign == told_) return;
  try {
    // Little patience, since a `finish` may be waiting for this thread.
    ask(*call_.connect(IfMissing::kRefuse, 2s), kBeatRoute,
        {.task = running_.task, .attempt = running_.attempt});
    told_ = sign;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): if the next ones fail too, the server raises its
                            // alert.
  }
  due_ = std::chrono::steady_clock::now() + std::min(idle_.value_or(kRunSilence), kRunSilence) / 8;
}

}  // namespace donelog::cli
