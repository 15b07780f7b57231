#pragma once

// How `run` follows what its executor prints.

#include <array>
#include <string>
#include <vector>

#include "engine/base/file.h"
#include "projections/tasks/commands/attempt_folder.h"

namespace donelog::cli {

// For the executor's stdout and stderr, a pipe to a forwarder that keeps their end in `folder`. There is none
// for a terminal, or if a forwarder cannot start, and the executor then gets our own. Two that go to one
// place share one.
std::array<Fd, 2> capture_output(const AttemptFolder& folder, const Secrets& secrets);

// Returns once all that the executor printed is where it was going, or a signal asks us to end.
void await_output(const AttemptFolder& folder);

// Empty unless a forwarder has failed to pass bytes on. The executor cannot know that, as its own write went
// well.
std::string lost_output();

// Learns the secrets that the command gives to itself or to its children, as a script that exports a key
// does.
class SecretWatch {
 public:
  SecretWatch(const AttemptFolder& folder, std::int32_t command) : folder_(folder), command_(command) {}

  // Call it often. Each look reads all of /proc, so they grow rarer, to one a minute.
  void look();

 private:
  const AttemptFolder& folder_;
  std::int32_t command_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point next_look_;
};

// Tells when something is printed on the terminals that our stdout and stderr are, without coming between.
class TerminalWatch {
 public:
  TerminalWatch();

  // Whether there was output since the call before. The first begins to watch, so a forked process may make
  // it.
  bool has_seen_output();

 private:
  std::vector<std::string> terminals_;
  Fd changes_;
};

}  // namespace donelog::cli
