#include "engine/process/detach.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <tuple>
#include <vector>

#include "engine/process/words.h"

namespace donelog {
namespace {

// With no `error_pipe`, stderr is /dev/null.
pid_t spawn(std::span<const std::string> command, std::span<const std::string> environment, const Fd& input,
            const Fd& error_pipe) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  error_pipe ? posix_spawn_file_actions_adddup2(&actions, error_pipe.get(), STDERR_FILENO)
             : posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  input ? posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO)
        : posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawn_file_actions_addchdir_np(&actions, "/");

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  const int failure = posix_spawn(&pid, command[0].c_str(), &actions, &attributes,
                                  pointers_to(command).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = failure;
  if (failure != 0) throw system_error("cannot start " + command[0]);
  return pid;
}

}  // namespace

Fd start_detached(std::span<const std::string> command, std::span<const std::string> environment) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("cannot start " + command[0]);
  Fd from_program(ends[0]);
  const Fd to_starter(ends[1]);

  const pid_t pid = spawn(command, environment, {}, to_starter);
  while (waitpid(pid, nullptr, 0) < 0 && errno == EINTR) {
  }
  return from_program;
}

std::int32_t start_apart(std::span<const std::string> command, std::span<const std::string> environment,
                         const Fd& input) {
  return spawn(command, environment, input, {});
}

void leave_starter() {
  const pid_t pid = fork();
  if (pid < 0) throw system_error("cannot start a process");
  if (pid > 0) _exit(0);
}

void close_starter_pipe() {
  dup2(STDOUT_FILENO, STDERR_FILENO);
}

std::string own_program() {
  std::string path(PATH_MAX, '\0');
  const ssize_t size = readlink("/proc/self/exe", path.data(), path.size());
  if (size < 0) throw system_error("cannot read /proc/self/exe", Code::kUnavailable, "Mount /proc.");
  path.resize(static_cast<std::size_t>(size));
  // The kernel says this of a program that an upgrade has replaced.
  constexpr std::string_view kReplaced = " (deleted)";
  if (path.ends_with(kReplaced)) path.resize(path.size() - kReplaced.size());
  return path;
}

std::string sibling_program(const std::string& name) {
  std::string path = own_program();
  path.resize(path.rfind('/') + 1);
  path += name;
  if (access(path.c_str(), X_OK) != 0) {
    throw system_error("cannot run " + path, Code::kUnavailable,
                       "Keep " + name + " in the same folder as this program.");
  }
  return path;
}

void let_go_of_all_but(std::span<const int> kept) {
  const int null = open("/dev/null", O_RDWR);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null, fd);
  const int last = std::max(std::ranges::max(kept), STDERR_FILENO);
  for (int fd = STDERR_FILENO + 1; fd < last; ++fd) {
    if (std::ranges::count(kept, fd) == 0) close(fd);
  }
  closefrom(last + 1);
  std::ignore = chdir("/");
}

}  // namespace donelog
