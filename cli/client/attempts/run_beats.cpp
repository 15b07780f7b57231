#include "cli/client/attempts/run_beats.h"

#include <algorithm>
#include <thread>

#include "cli/client/attempts/attempts.h"
#include "cli/client/attempts/saved_for_server.h"
#include "cli/client/attempts/termination.h"
#include "cli/protocol/task_routes.h"

namespace donelog::cli {
namespace {

using Steady = std::chrono::steady_clock;
constexpr Duration kPatience = 2s;  // It is short, since a `finish` may be waiting for this thread.

}  // namespace

RunBeats::RunBeats(Invocation& call, const Running& running, const AttemptFolder& folder)
    : call_(call), running_(running), folder_(folder), idle_(call.duration(kIdleFlag.name)) {}

void RunBeats::tick() {
  const auto when_due = [](Steady::time_point& due, Duration pause, const std::function<void()>& step) {
    if (Steady::now() < due) return;
    try {
      step();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): if the next tries fail too, the server raises
                              // its alert.
    }
    due = Steady::now() + pause;
  };
  // An agent may sit at its prompt for hours after its `finish`.
  when_due(delivery_due_, kPatience,
           [&] { deliver_saved(call_, *call_.connect(IfMissing::kRefuse, kPatience)); });
  when_due(beat_due_, std::min(idle_.value_or(kRunSilence), kRunSilence) / 8, [&] { beat(); });
}

void RunBeats::beat() {
  const std::optional<Time> sign = folder_.last_sign_of_life(Time::max());
  if (idle_ && sign == told_) return;
  const Heard heard = ask(*call_.connect(IfMissing::kRefuse, kPatience), kBeatRoute,
                          {.task = running_.task, .attempt = running_.attempt});
  told_ = sign;
  if (!heard.cancelled || std::exchange(is_cancelled_, true)) return;
  std::thread([this] {
    constexpr Duration kGrace = 5s;
    terminate(
        [&] {
          return processes_to_end(call_.store(), {.task = running_.task, .attempt = running_.attempt},
                                  /*named=*/false);
        },
        kGrace);
  }).detach();
}

}  // namespace donelog::cli
