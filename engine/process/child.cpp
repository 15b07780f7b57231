#include "engine/process/child.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <tuple>

#include <fmt/core.h>

#include "engine/base/file.h"
#include "engine/base/text.h"
#include "engine/process/words.h"

namespace donelog {
namespace {

using Block = std::array<char, 16 * 1024>;

// Hands `pipe` to a detached process that discards what comes, and ends with the last writer.
// If we simply closed it, SIGPIPE would kill whatever the child left running.
void discard_in_background(int pipe) {
  const pid_t middle = _Fork();
  if (middle > 0) {
    while (waitpid(middle, nullptr, 0) < 0 && errno == EINTR) continue;
  }
  if (middle != 0) return;
  dup2(pipe, STDIN_FILENO);
  closefrom(STDOUT_FILENO);
  setsid();
  if (_Fork() == 0) {
    Block block;
    while (read(STDIN_FILENO, block.data(), block.size()) > 0) continue;
  }
  _exit(0);
}

// One of the child's output streams.
class Capture {
 public:
  explicit Capture(std::size_t limit, bool passes_on = false) : limit_(limit), passes_on_(passes_on) {}

  // Returns the child's end, or nothing with errno set.
  Fd open() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return {};
    pipe_ = Fd(ends[0]);
    return Fd(ends[1]);
  }

  pollfd wanted() const { return {.fd = pipe_.get(), .events = POLLIN}; }

  // Takes what is in the pipe now and no more, so that a tireless writer cannot hold us here.
  void read_available() {
    int available = 0;
    if (!pipe_ || ioctl(pipe_.get(), FIONREAD, &available) != 0) return;
    for (Block block; available > 0;) {
      const ssize_t size = read(pipe_.get(), block.data(), block.size());
      if (size <= 0) break;
      keep({block.data(), static_cast<std::size_t>(size)});
      available -= static_cast<int>(size);
    }
    if (pollfd state = wanted(); poll(&state, 1, 0) > 0 && state.revents == POLLHUP) pipe_ = Fd();
  }

  std::string finish() {
    read_available();
    if (pipe_) discard_in_background(pipe_.get());
    return std::move(text_);
  }

 private:
  void keep(std::string_view bytes) {
    if (!passes_on_) {
      text_ += bytes.substr(0, limit_ - text_.size());
      return;
    }
    std::ignore = write_all(STDERR_FILENO, bytes);  // The child is not to suffer if ours is closed.
    text_ += bytes;
    text_.erase(0, text_.size() - std::min(text_.size(), limit_));
  }

  std::size_t limit_;
  bool passes_on_;
  Fd pipe_;
  std::string text_;
};

// Has the kernel kill a process group if this process dies. When either end of a pipe closes, the other end's
// owner gets its signal. PR_SET_PDEATHSIG would reach the child alone, and not what a shell script has
// started.
class DeathSignal {
 public:
  // Returns false, with errno set, if it cannot.
  bool open() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return false;
    ends_ = {Fd(ends[0]), Fd(ends[1])};
    for (const int end : ends) {
      fcntl(end, F_SETSIG, SIGKILL);
      fcntl(end, F_SETFL, O_ASYNC);
    }
    return true;
  }

  void aim_at(pid_t group) const {
    for (const Fd& end : ends_) {
      if (end) fcntl(end.get(), F_SETOWN, -group);
    }
  }

  ~DeathSignal() { aim_at(0); }

 private:
  std::array<Fd, 2> ends_;
};

// A file in memory. Unlike a pipe it needs no feeding, so it cannot block us or be cut short by our death.
Fd input_file(std::string_view bytes) {
  Fd file(memfd_create("donelog-input", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), bytes) || lseek(file.get(), 0, SEEK_SET) != 0) return {};
  return file;
}

std::vector<std::string> environment_with(const std::vector<Variable>& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  for (const Variable& change : changes) {
    const std::string prefix = change.name + "=";
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(prefix); });
    if (change.value) entries.push_back(prefix + *change.value);
  }
  return entries;
}

// An ignored SIGCHLD is inherited across exec, and would make the kernel throw the exit status away.
void keep_exit_statuses() {
  struct sigaction action{};
  if (sigaction(SIGCHLD, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) signal(SIGCHLD, SIG_DFL);
}

// Returns 0 or an errno.
int spawn(const Child& child, Capture& out, Capture& err, pid_t& pid) {
  if (child.argv.empty()) return ENOENT;
  std::array<Fd, 3> streams{input_file(child.input)};
  if (!streams[0]) return errno;
  if (child.output == ChildOutput::kCapture) {
    streams[1] = out.open();
    if (!streams[1]) return errno;
  }
  if (child.output != ChildOutput::kPassThrough) {
    streams[2] = err.open();
    if (!streams[2]) return errno;
  }
  std::vector<std::string> argv = child.argv;
  std::vector<std::string> environment = environment_with(child.environment);

  sigset_t all;
  sigset_t none;
  sigfillset(&all);
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &none);

  posix_spawn_file_actions_t actions;
  int error = posix_spawn_file_actions_init(&actions);
  for (int target = 0; const Fd& stream : streams) {
    if (error == 0 && stream) error = posix_spawn_file_actions_adddup2(&actions, stream.get(), target);
    ++target;
  }
  if (error == 0) error = posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  if (error == 0 && !child.directory.empty()) {
    error = posix_spawn_file_actions_addchdir_np(&actions, child.directory.c_str());
  }
  if (error == 0) {
    error = posix_spawnp(&pid, argv[0].c_str(), &actions, &attributes, pointers_to(argv).data(),
                         pointers_to(environment).data());
  }
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  return error;
}

// Collects output until the child ends, and returns its wait status; or returns nothing at the timeout.
std::optional<int> supervise(pid_t pid, std::optional<Duration> timeout, Capture& out, Capture& err) {
  using std::chrono::steady_clock;
  const Fd ended(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  const Duration longest_poll = ended ? Duration(1h) : 10ms;  // A sandbox may refuse pidfd_open.
  const auto start = steady_clock::now();
  while (true) {
    if (int status = 0; waitpid(pid, &status, WNOHANG) == pid) return status;
    const Duration left =
        timeout.value_or(Duration::max()) - std::chrono::floor<Duration>(steady_clock::now() - start);
    if (left <= 0s) return std::nullopt;
    std::array wanted{out.wanted(), err.wanted(), pollfd{.fd = ended.get(), .events = POLLIN}};
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(std::min(left, longest_poll));
    poll(wanted.data(), wanted.size(), static_cast<int>(wait.count()));
    if (wanted[0].revents != 0) out.read_available();
    if (wanted[1].revents != 0) err.read_available();
  }
}

}  // namespace

ChildResult run_child(const Child& child) {
  keep_exit_statuses();
  Capture out(child.capture_limit);
  Capture err(child.capture_limit, child.output == ChildOutput::kPassThroughKeepingErr);
  DeathSignal death_signal;
  if (child.ends_with_us && !death_signal.open()) return {.end = ChildEnd::kNotStarted, .code = errno};
  pid_t pid = 0;
  if (const int error = spawn(child, out, err, pid)) return {.end = ChildEnd::kNotStarted, .code = error};
  death_signal.aim_at(pid);

  const std::optional<int> status = supervise(pid, child.timeout, out, err);
  if (!status) {
    kill(-pid, SIGKILL);
    kill(pid, SIGKILL);  // It may have left the group.
    while (waitpid(pid, nullptr, 0) < 0 && errno == EINTR) continue;
    return {ChildEnd::kTimedOut, 0, out.finish(), err.finish()};
  }
  if (WIFEXITED(*status)) return {ChildEnd::kExited, WEXITSTATUS(*status), out.finish(), err.finish()};
  return {ChildEnd::kSignalled, WTERMSIG(*status), out.finish(), err.finish()};
}

std::string describe_end(const ChildResult& result) {
  switch (result.end) {
    case ChildEnd::kNotStarted:
      return "could not start: " + std::generic_category().message(result.code);
    case ChildEnd::kExited:
      return fmt::format("exited with status {}", result.code);
    case ChildEnd::kSignalled:
      return fmt::format("was ended by signal {}", result.code);
    case ChildEnd::kTimedOut:
      break;
  }
  return "timed out, and was killed";
}

std::int32_t start_in_background(Child child, const std::string& log) {
  if (!Fd(open(log.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600))) throw system_error("cannot write " + log);
  // A shell gives a background job no stdin unless it is told to.
  child.argv.insert(child.argv.begin(),
                    {"/bin/sh", "-c", R"(exec 3<&0; setsid "$@" <&3 3<&- >>"$0" 2>&1 & echo $!)", log});
  const ChildResult result = run_child(child);
  const auto pid = parse_number(trim(result.out));
  if (!pid) throw Error(Code::kUnavailable, "the shell that was to start it " + describe_end(result));
  return static_cast<std::int32_t>(*pid);
}

bool can_run(const std::string& program) {
  const auto is_program = [](const std::string& path) {
    struct stat file{};
    return stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) && access(path.c_str(), X_OK) == 0;
  };
  if (program.find('/') != std::string::npos) return is_program(program);
  const char* folders = std::getenv("PATH");
  return std::ranges::any_of(split(folders != nullptr ? folders : "", ':'), [&](std::string_view folder) {
    return is_program(fmt::format("{}/{}", folder, program));
  });
}

}  // namespace donelog
