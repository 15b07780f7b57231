#include "cli/client/attempts/run_output.h"

#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "engine/process/forwarder.h"

namespace donelog::cli {
namespace {

constexpr std::array kDescriptors{STDOUT_FILENO, STDERR_FILENO};

}  // namespace

std::array<Fd, 2> capture_output(const AttemptFolder& folder, const Secrets& secrets) {
  std::array<Fd, 2> pipes;
  std::array<struct stat, 2> targets{};
  for (std::size_t i = 0; i < pipes.size(); ++i) {
    const int fd = kDescriptors.at(i);
    if (fstat(fd, &targets.at(i)) != 0 || isatty(fd) != 0 || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
      continue;
    // Only one pipe keeps the order of the two. Nobody sees it in /dev/null.
    if (pipes[0] && targets[0].st_dev == targets[1].st_dev && targets[0].st_ino == targets[1].st_ino &&
        !S_ISCHR(targets[0].st_mode)) {
      pipes[1] = Fd(fcntl(pipes[0].get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
      continue;
    }
    const std::string_view stream = kStreams.at(i);
    folder.create();
    pipes.at(i) = start_forwarder({fd, folder.flush_pipe(stream), AttemptFolder::kTailBytes,
                                   [&](std::string_view tail) { folder.keep(stream, tail, secrets); }});
  }
  return pipes;
}

void await_output(const AttemptFolder& folder) {
  const auto is_not_interrupted = [] {
    sigset_t pending;
    sigpending(&pending);
    return std::ranges::none_of(std::array{SIGHUP, SIGINT, SIGQUIT, SIGTERM},
                                [&](int signal) { return sigismember(&pending, signal) == 1; });
  };
  for (const std::string_view stream : kStreams)
    flush_forwarder(folder.flush_pipe(stream), is_not_interrupted);
}

TerminalWatch::TerminalWatch() {
  for (const int fd : kDescriptors) {
    if (const char* name = ttyname(fd)) terminals_.emplace_back(name);
  }
}

bool TerminalWatch::has_seen_output() {
  if (terminals_.empty()) return false;
  if (!changes_) {
    changes_ = Fd(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    for (const std::string& terminal : terminals_)
      inotify_add_watch(changes_.get(), terminal.c_str(), IN_MODIFY);
  }
  std::array<char, 4096> events;
  return read(changes_.get(), events.data(), events.size()) > 0;
}

}  // namespace donelog::cli
