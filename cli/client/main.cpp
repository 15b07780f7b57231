#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "cli/client/dispatch.h"

namespace {

// If the caller closed stdout, the next socket would take its number, and be sent the results.
// The stand-in is read-only, so a write to it still fails.
void occupy_standard_descriptors() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

}  // namespace

int main(int argc, char** argv) {
  occupy_standard_descriptors();
  // A closed pipe then shows as EPIPE. Unlike SIG_IGN, a handler is not passed on to the programs that we
  // run. If our caller ignores it, so must the command of `run`.
  if (std::signal(SIGPIPE, [](int /*signal*/) {}) == SIG_IGN) std::signal(SIGPIPE, SIG_IGN);
  return static_cast<int>(donelog::cli::dispatch({argv + (argc > 0 ? 1 : 0), argv + argc}));
}
