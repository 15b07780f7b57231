#include "cli/owner/sweep_loop.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>

#include <fmt/core.h>

#include "engine/base/pause.h"
#include "projections/tasks/unrecorded.h"

namespace donelog {
namespace {

constexpr Duration kPollPeriod = 1s;
// While task events keep coming, the loop looks at them no more often than this.
constexpr Duration kRecordPeriod = 20ms;
// It rests for so many times as long as a sweep took, up to the poll period, so that clients come first.
constexpr int kRestFactor = 4;

void drain(const Fd& source) {
  for (std::array<char, 4096> bytes; read(source.get(), bytes.data(), bytes.size()) > 0;) {
  }
}

// The timer follows the wall clock through a suspension, and goes off early when that steps. Returns whether
// it is set.
bool set_alarm(const Fd& timer, std::optional<Time> time) {
  const Duration since_epoch = time.value_or(Time()).time_since_epoch();
  const itimerspec when{.it_value = {.tv_sec = since_epoch / 1s, .tv_nsec = since_epoch % 1s / 1ns}};
  return timerfd_settime(timer.get(), TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &when, nullptr) == 0;
}

}  // namespace

SweepLoop::SweepLoop(TaskService& tasks, Log& log, const std::string& store, KeyWatch& keys,
                     const Clock& clock, Warn warn)
    : log_(log),
      folder_(unrecorded_folder(store)),
      warn_(std::move(warn)),
      membership_(tasks),
      watch_(tasks, log, store, keys, clock),
      bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      arrivals_(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)),
      alarm_(timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK)) {
  if (!bell_) throw system_error("cannot make an event descriptor");
  prepare_unrecorded(store);
  sweep();
  listener_ = std::jthread([this](const std::stop_token& stop) { ring_on_records(stop); });
  sweeper_ = std::jthread([this](const std::stop_token& stop) { keep_watch(stop); });
}

bool SweepLoop::is_pending() const {
  // A sweep sets `pending_` before `seen_`.
  const Position seen = seen_;
  try {
    return pending_ || log_.wait(task_and_fleet_events(), seen, 0s, {});
  } catch (const Error&) {
    return pending_;
  }
}

void SweepLoop::sweep() {
  drain(arrivals_);
  must_poll_ =
      inotify_add_watch(arrivals_.get(), folder_.c_str(),
                        IN_MOVED_TO | IN_CLOSE_WRITE | IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR) < 0;
  try {
    membership_.yield_if_replaced();
    const NextSweep next_sweep = watch_.sweep();
    follow(next_sweep);
    pending_ = next_sweep.is_pending();
    trouble_.clear();
  } catch (const std::exception& failure) {
    follow({});
    must_poll_ = true;
    // A full disk may be freed, but damage does not pass.
    const auto* error = dynamic_cast<const Error*>(&failure);
    pending_ = error == nullptr || error->code() != Code::kDamaged;
    if (std::exchange(trouble_, failure.what()) != failure.what()) {
      warn_(fmt::format("cannot record deaths, deadlines or saved endings: {}", trouble_));
    }
  }
  seen_ = watch_.seen();
}

void SweepLoop::follow(const NextSweep& next_sweep) {
  // Connections may take half of the descriptors, and the store needs its own.
  const auto most = static_cast<std::size_t>(sysconf(_SC_OPEN_MAX) / 8);
  auto earlier = std::exchange(exits_, {});
  for (const ProcessId& process : next_sweep.processes) {
    const std::pair key(process.pid, process.started);
    if (exits_.contains(key)) continue;
    Fd exit = std::move(earlier[key]);
    if (!exit && exits_.size() < most) exit = exit_descriptor(process);
    must_poll_ = must_poll_ || !exit;
    if (exit) exits_.emplace(key, std::move(exit));
  }
  if (!set_alarm(alarm_, next_sweep.deadline) && next_sweep.deadline) must_poll_ = true;
}

void SweepLoop::await_cause(const std::stop_token& stop) {
  std::vector<pollfd> sources{{bell_.get(), POLLIN}, {arrivals_.get(), POLLIN}, {alarm_.get(), POLLIN}};
  for (const auto& [process, exit] : exits_) sources.push_back({exit.get(), POLLIN});
  const auto next_poll = std::chrono::steady_clock::now() + kPollPeriod;
  while (!stop.stop_requested()) {
    const auto left = std::max<std::int64_t>((next_poll - std::chrono::steady_clock::now()) / 1ms, 0);
    const int ready = poll(sources.data(), sources.size(), must_poll_ ? static_cast<int>(left) : -1);
    if (ready != 1 || sources[0].revents == 0 || (must_poll_ && left == 0)) return;
    drain(bell_);
    try {
      if (watch_.has_news()) return;
    } catch (const Error&) {
      return;  // The sweep reports it.
    }
    seen_ = watch_.seen();
  }
}

void SweepLoop::keep_watch(const std::stop_token& stop) {
  const std::stop_callback interrupt(stop, [this] { eventfd_write(bell_.get(), 1); });
  for (Duration rest{}; pause_for(rest, stop);) {
    await_cause(stop);
    if (stop.stop_requested()) return;
    const auto start = std::chrono::steady_clock::now();
    sweep();
    const auto took = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - start);
    rest = std::clamp(kRestFactor * took, kRecordPeriod, kPollPeriod);
  }
}

void SweepLoop::ring_on_records(const std::stop_token& stop) {
  Position after = seen_;
  for (Duration rest{}; pause_for(rest, stop);) {
    try {
      if (!log_.wait(task_and_fleet_events(), after, 24h, stop)) continue;
      after = log_.head();
      rest = kRecordPeriod;
    } catch (const Error&) {
      rest = kPollPeriod;
    }
    eventfd_write(bell_.get(), 1);
  }
}

}  // namespace donelog
