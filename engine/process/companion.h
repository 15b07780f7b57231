#pragma once

#include <csignal>
#include <cstdint>
#include <functional>

#include "engine/base/file.h"

namespace donelog {

// A second child of a wrapper, in the process group that the wrapper shares with its command. It does what
// the wrapper cannot do itself:
//
// - The kernel does not say whether a signal was sent to a process or to its group. The companion gets only
//   the latter, so it can tell.
// - It stops the command when the wrapper alone gets SIGSTOP, and continues the wrapper when the command
//   alone is continued.
// - It outlives a wrapper that is killed, for as long as the command runs.
//
// Make it in a process with one thread and all signals blocked. Destroying it ends it, unless it was left.
class Companion {
 public:
  struct Duties {
    int kept_descriptor = -1;         // It closes all others.
    std::function<void()> each_tick;  // Called many times a second, on a thread of its own. Must not throw.
    std::function<void()> when_left;  // Called after `leave`. The companion ends when it returns.
  };

  // Throws kUnavailable if there can be no new process.
  Companion(std::int32_t command, const Duties& duties);
  Companion(const Companion&) = delete;
  ~Companion();

  std::int32_t pid() const { return pid_; }

  // Whether a signal that the wrapper has taken came to the companion too. Ask once for each.
  bool also_got(const siginfo_t& signal);
  // Says whether the wrapper is stopping itself because its command has stopped.
  void set_following(bool following);
  // Lets it go on without the wrapper, in a session of its own.
  void leave();

 private:
  std::int32_t ask(int question);

  std::int32_t pid_ = 0;
  Fd link_;
  bool is_left_ = false;
};

// Takes one `signal` that is blocked and pending, if there is one.
bool take_pending(int signal, siginfo_t& taken);

}  // namespace donelog
