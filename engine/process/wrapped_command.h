#pragma once

#include <array>
#include <csignal>
#include <cstdint>
#include <span>
#include <string>

#include "engine/base/file.h"
#include "engine/process/child.h"
#include "engine/process/companion.h"

namespace donelog {

// A program that runs in our place, with our terminal, descriptors and process group. Its process exists at
// once, but runs nothing until it is let go, so its pid can be recorded first. If we end before that, so does
// it. For a process with one thread. All signals stay blocked in us afterwards.
class WrappedCommand {
 public:
  // It gets `outputs` as its stdout and stderr, or ours where one is -1.
  // Throws kUnavailable if there can be no new process.
  WrappedCommand(std::span<const std::string> argv, std::span<const Variable> environment,
                 std::array<int, 2> outputs);

  std::int32_t pid() const { return pid_; }

  // Lets it go, and waits for its end. Meanwhile it gets each signal once, whether that was sent to us or to
  // the group, and we stop when it stops.
  ChildResult run(Companion& companion);

  // The first signal that told it to end, and that it did not ignore. 0 if there was none.
  int interruption() const { return interruption_; }

 private:
  void pass_on_pending(Companion& companion);
  void pass_on(const siginfo_t& signal, bool to_group);
  bool interrupts(const siginfo_t& signal, bool has_arrived) const;
  std::int32_t own_group() const;
  bool pass_on_terminal() const;
  void follow_stop(int signal, Companion& companion) const;

  std::int32_t pid_ = 0;
  Fd link_;  // Carries the word to go, and brings back the errno of a failed exec.
  int interruption_ = 0;
};

}  // namespace donelog
