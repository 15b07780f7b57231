#include "engine/process/forwarder.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "engine/base/time.h"
#include "engine/process/detach.h"
#include "engine/process/process_table.h"

namespace donelog {
namespace {

constexpr auto kKeepPeriod = 200ms;
constexpr std::size_t kBlockBytes = 64 * 1024;  // What a pipe holds.

std::size_t bytes_in(int pipe) {
  int bytes = 0;
  return ioctl(pipe, FIONREAD, &bytes) == 0 ? static_cast<std::size_t>(bytes) : 0;
}

// None unless a forwarder has it open.
Fd open_to_ask(const std::string& flush_pipe) {
  return Fd(open(flush_pipe.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
}

class Forwarder {
 public:
  Forwarder(const Forwarding& forwarding, int source, int flushes)
      : forwarding_(forwarding), source_(source), flushes_(flushes) {}

  void run() {
    for (bool is_open = true; is_open;) {
      std::array<pollfd, 2> sources{{{source_, POLLIN}, {flushes_, POLLIN}}};
      const auto wait =
          std::chrono::ceil<std::chrono::milliseconds>(next_keep_ - std::chrono::steady_clock::now());
      poll(sources.data(), sources.size(), is_kept_ ? -1 : static_cast<int>(std::max(wait, 0ms).count()));
      if (sources[1].revents != 0) {
        is_open = flush();
      } else if (sources[0].revents != 0) {
        is_open = pass_on(kBlockBytes, /*must_keep=*/false);
      } else {
        keep();
      }
    }
    keep();
  }

 private:
  // Returns false once the writers or the reader have gone. The bytes are kept first, as the reader may be
  // slow.
  bool pass_on(std::size_t most, bool must_keep) {
    if (block_.size() < most) block_.resize(most);
    const ssize_t size = read(source_, block_.data(), most);
    if (size <= 0) return false;
    const std::string_view bytes(block_.data(), static_cast<std::size_t>(size));
    const std::size_t room = forwarding_.tail_bytes;
    if (tail_.size() > 2 * room) tail_.erase(0, tail_.size() - room);
    tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), room));
    is_kept_ = false;
    if (must_keep || std::chrono::steady_clock::now() >= next_keep_) keep();
    if (write_all(forwarding_.to, bytes)) return true;
    // A full disk loses these bytes, as it would have. Only a closed pipe may end the writers.
    if (errno == EPIPE || errno == ECONNRESET) return false;
    forwarding_.lose(errno);
    return true;
  }

  bool flush() {
    std::string asked(bytes_in(flushes_), '\0');
    const std::size_t waiting = bytes_in(source_);
    keep();
    if (waiting > 0 && !pass_on(waiting, /*must_keep=*/true)) return false;
    std::ignore = read(flushes_, asked.data(), asked.size());
    return true;
  }

  void keep() {
    if (std::exchange(is_kept_, true)) return;
    forwarding_.keep(
        std::string_view(tail_).substr(tail_.size() - std::min(tail_.size(), forwarding_.tail_bytes)));
    next_keep_ = std::chrono::steady_clock::now() + kKeepPeriod;
  }

  const Forwarding& forwarding_;
  int source_;
  int flushes_;
  std::string block_;
  std::string tail_;
  bool is_kept_ = true;
  std::chrono::steady_clock::time_point next_keep_;
};

// It must never return into its parent's code, so an exception ends the process.
// NOLINTNEXTLINE(bugprone-exception-escape)
[[noreturn]] void forward(Forwarding forwarding, int source, int flushes) noexcept {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  rename_process(kForwarderName);
  const auto above_stdio = [](int fd) { return fcntl(fd, F_DUPFD, STDERR_FILENO + 1); };
  const std::array kept{above_stdio(forwarding.to), above_stdio(source), above_stdio(flushes)};
  let_go_of_all_but(kept);
  forwarding.to = kept[0];
  Forwarder(forwarding, kept[1], kept[2]).run();
  _exit(EXIT_SUCCESS);
}

}  // namespace

Fd start_forwarder(const Forwarding& forwarding) {
  std::array<int, 2> ends{};
  if (mkfifo(forwarding.flush_pipe.c_str(), 0600) != 0 || pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  const Fd source(ends[0]);
  Fd sink(ends[1]);
  // Open for writing too, or it would be readable for ever once an asker has closed it.
  const Fd flushes(open(forwarding.flush_pipe.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  if (!flushes) return {};
  // If SIGCHLD were ignored, the kernel would throw the exit status away.
  const auto action = std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child == 0) {
    setsid();
    const pid_t grandchild = fork();
    if (grandchild == 0) forward(forwarding, source.get(), flushes.get());
    _exit(grandchild > 0 ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = -1;
  if (child > 0) waitpid(child, &status, 0);
  std::signal(SIGCHLD, action);
  return status == 0 ? std::move(sink) : Fd();
}

bool is_forwarding(const std::string& flush_pipe) {
  return static_cast<bool>(open_to_ask(flush_pipe));
}

// The forwarder takes the asker's byte out of the pipe only when it is through.
void flush_forwarder(const std::string& flush_pipe, const std::function<bool()>& keeps_waiting) {
  const Fd asking = open_to_ask(flush_pipe);
  // As a reader too, we get no SIGPIPE if the forwarder has just ended.
  if (!asking || write(Fd(open(flush_pipe.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)).get(), "!", 1) != 1)
    return;
  pollfd gone{.fd = asking.get()};
  for (timespec pause{.tv_nsec = 50'000}; bytes_in(asking.get()) > 0 && keeps_waiting();) {
    if (ppoll(&gone, 1, &pause, nullptr) > 0) return;
    pause.tv_nsec = std::min(2 * pause.tv_nsec, 20'000'000L);
  }
}

}  // namespace donelog
