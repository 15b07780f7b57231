#include "projections/wakes/runner/continuous.h"

#include <algorithm>
#include <thread>

#include "engine/base/pause.h"

namespace donelog {
namespace {

// A wait does not see the wall clock step, so none is longer than this.
constexpr Duration kLongestWait = 1min;
// How often the enable file, the key and a busy collector are looked at while they hold a wake back.
constexpr Duration kHoldPeriod = 1s;
constexpr Duration kTroublePause = 1s;
// One reading may take in a whole folder, and run a proof for each of its files.
constexpr Duration kLongestFeed = 1h;

// Returns when a pass may find more to do than `last` did.
void await_work(const Pass& last, const Runner& runner, Log& log, const Clock& clock,
                const std::stop_token& stop) {
  if (last.sent + last.unsent > 0) return;  // More may be due than one pass takes.
  const Duration period = last.blocked ? kHoldPeriod : kLongestWait;
  for (Duration waited{}; waited < kLongestWait && !stop.stop_requested(); waited += period) {
    const Duration timeout = last.next ? std::min(period, *last.next - clock.now()) : period;
    runner.expect(period);
    if (timeout <= 0s || log.wait(task_and_fleet_events(), last.head, timeout, stop)) return;
    if (!last.blocked || runner.blocker() != last.blocked) return;
  }
}

// Runs `wait`, and stops it on `stop` or as soon as the feed has something.
void unless_fed(Feed* feed, const std::stop_token& stop,
                const std::function<void(const std::stop_token&)>& wait) {
  if (feed == nullptr) return wait(stop);
  std::stop_source either;
  const std::stop_callback relay(stop, [&] { either.request_stop(); });
  const std::jthread listener([&](const std::stop_token& over) {
    feed->await(over);
    either.request_stop();
  });
  wait(either.get_token());
}

}  // namespace

void run_continuously(Runner& runner, Log& log, const Clock& clock, const std::stop_token& stop,
                      const std::function<void(const Error&)>& on_trouble, Feed* feed) {
  std::string trouble;
  const Persistence persist = [&](const Error& error) {
    if (stop.stop_requested()) return false;
    if (std::exchange(trouble, error.what()) != error.what()) on_trouble(error);
    runner.expect(kTroublePause);
    pause_for(kTroublePause, stop);
    return true;
  };

  while (!stop.stop_requested()) {
    try {
      if (feed != nullptr) {
        runner.expect(kLongestFeed);
        feed->read(stop);
      }
      const Pass pass = runner.pass(stop, persist);
      trouble.clear();
      unless_fed(feed, stop,
                 [&](const std::stop_token& until) { await_work(pass, runner, log, clock, until); });
    } catch (const Error& error) {
      if (error.code() == Code::kStopped) return;
      if (error.code() != Code::kUnavailable || !persist(error)) throw;
    }
  }
}

}  // namespace donelog
