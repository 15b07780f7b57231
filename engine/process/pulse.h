#pragma once

// A lock shows that its holder exists, but not that it gets anywhere. So the holder also writes its pid into
// the locked file, and sets the file's time each second for as long as its work moves on.

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <thread>

#include "engine/base/file.h"
#include "engine/base/time.h"

namespace donelog {

class Pulse {
 public:
  // `file` is an open, writable descriptor. It and `clock` must outlive this. A write that fails is passed
  // over, since it must not stop the work.
  Pulse(int file, const Clock& clock);
  // Empties the file.
  ~Pulse();

  // The work has moved on, and its next step may take `allowance` and a call on the owner. Until the first
  // call there is no limit.
  void expect(Duration allowance);

 private:
  void touch() const;

  int file_;
  const Clock& clock_;
  std::atomic<std::chrono::steady_clock::time_point> stuck_at_ = std::chrono::steady_clock::time_point::max();
  std::jthread thread_;
};

struct LastPulse {
  std::int32_t pid = 0;  // In its own PID namespace.
  Time time;

  // Whether the next pulse is not yet late.
  bool is_fresh(Time now) const { return std::chrono::abs(now - time) < 2s; }
  // Whether a process that still exists is frozen or hung. A pulse ahead of the clock counts as late, since
  // a process that works would have put it right.
  bool is_stuck(Time now) const { return std::chrono::abs(now - time) > 5s; }
};

// Nothing if no process pulses on the file, and none was killed while it did.
std::optional<LastPulse> last_pulse(const Fd& file);

}  // namespace donelog
