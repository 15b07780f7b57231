#pragma once

// A way to see the end of what a program prints, without its depending on whoever looks.

#include <functional>
#include <string>
#include <string_view>

#include "engine/base/file.h"

namespace donelog {

// The name lacks the program's, so that `pkill donelog` spares it.
inline constexpr const char* kForwarderName = "run-output";

struct Forwarding {
  int to = -1;             // Where the bytes go.
  std::string flush_pipe;  // The path of a named pipe, which it creates.
  std::size_t tail_bytes = 0;
  // Called in the forwarder with the last `tail_bytes`: a few times a second while bytes come, on a flush,
  // and at the end. It must not throw.
  std::function<void(std::string_view tail)> keep;
  // Called in the forwarder for each write that fails though the reader is there, as on a full disk.
  std::function<void(int error)> lose;
};

// Starts a process that passes on all that is written to the descriptor that this returns. It is nobody's
// child, is in no terminal's session and takes no signal that can be refused, so it lives until the last
// writer has gone. If its own reader goes first, the writers get SIGPIPE, as they would have. Returns none if
// it cannot be started. For a process with one thread.
Fd start_forwarder(const Forwarding& forwarding);

bool is_forwarding(const std::string& flush_pipe);

// Returns once what was written before the call is kept and passed on, or `keeps_waiting` says no.
void flush_forwarder(const std::string& flush_pipe, const std::function<bool()>& keeps_waiting);

}  // namespace donelog
