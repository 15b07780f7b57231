#include "cli/client/attempts/run_output.h"

#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>
#include <new>

#include <fmt/core.h>

#include "engine/process/forwarder.h"
#include "engine/process/process_table.h"
#include "projections/secrets/variables.h"

namespace donelog::cli {
namespace {

constexpr std::array kDescriptors{STDOUT_FILENO, STDERR_FILENO};

// The errno of a write that a forwarder could not make. It is in shared memory, since the disk may be full.
std::atomic<int>& failed_write() {
  static void* const shared =
      mmap(nullptr, sizeof(std::atomic<int>), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw std::bad_alloc();
  return *static_cast<std::atomic<int>*>(shared);
}

}  // namespace

std::array<Fd, 2> capture_output(const AttemptFolder& folder, const Secrets& secrets) {
  std::array<Fd, 2> pipes;
  std::array<struct stat, 2> targets{};
  std::atomic<int>& failure = failed_write();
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
                                   [&](std::string_view tail) { folder.keep(stream, tail, secrets); },
                                   [&](int error) { failure = error; }});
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

std::string lost_output() {
  const int error = failed_write();
  return error == 0 ? "" : fmt::format("some of its output could not be written: {}", strerror(error));
}

void SecretWatch::look() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_look_) return;
  next_look_ = now + std::min<std::chrono::steady_clock::duration>((now - began_) / 2, 1min);
  folder_.add_masks(secret_variables_of(command_).hashes());
  for (const ProcessEntry& process : descendants_of(std::array{command_}))
    folder_.add_masks(secret_variables_of(process.pid).hashes());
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
