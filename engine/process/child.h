#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/time.h"

namespace donelog {

// A change to the environment that a child inherits.
struct Variable {
  std::string name;
  std::optional<std::string> value;  // None removes it.
};

enum class ChildOutput {
  kCapture,                // The start of each stream goes into the result.
  kPassThrough,            // To our own stdout and stderr.
  kPassThroughKeepingErr,  // Likewise, and the end of its stderr is in the result too.
};

struct Child {
  std::vector<std::string> argv;  // No shell reads it. The program is looked up in our own PATH.
  std::string input;              // All of its stdin, which it need not read.
  std::vector<Variable> environment;
  std::string directory;            // Empty means ours.
  std::optional<Duration> timeout;  // None means no limit.
  ChildOutput output = ChildOutput::kCapture;
  std::size_t capture_limit = 64 * 1024;  // Bytes kept of each stream.
  // If this process dies first, even by SIGKILL, the kernel kills the child's whole process group.
  bool ends_with_us = false;
};

// What /proc shows for the stdin of a child that was given `input`.
inline constexpr std::string_view kChildInputLink = "/memfd:donelog-input (deleted)";

enum class ChildEnd {
  kNotStarted,  // Nothing ran. The code is an errno.
  kExited,      // The code is its exit status.
  kSignalled,   // The code is the signal.
  kTimedOut,    // It was killed, with its whole process group.
};

struct ChildResult {
  ChildEnd end = ChildEnd::kNotStarted;
  int code = 0;
  std::string out;
  std::string err;

  bool succeeded() const { return end == ChildEnd::kExited && code == 0; }
};

// Runs a program to its end, in a process group of its own, with default signal handling and none of our
// other descriptors. What it leaves running is neither waited for nor harmed, unless it timed out. Any thread
// may call it. Every failure is a result.
ChildResult run_child(const Child& child);

// Starts it in a session of its own, with its output added to the private file `log`, and returns its pid at
// once. Throws kUnavailable.
std::int32_t start_in_background(Child child, const std::string& log);

// Whether `program` is a file that may be run, by its path or in our PATH.
bool can_run(const std::string& program);

// How it ended, to follow a subject: "exited with status 3". It quotes none of the child's output.
std::string describe_end(const ChildResult& result);

}  // namespace donelog
