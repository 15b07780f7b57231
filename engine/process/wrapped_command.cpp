#include "engine/process/wrapped_command.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <vector>

#include "engine/process/process_table.h"
#include "engine/process/words.h"

namespace donelog {
namespace {

[[noreturn]] void await_release(int link, std::span<const std::string> argv,
                                std::span<const Variable> environment) {
  if (char go = 0; read(link, &go, 1) == 1) {
    for (const Variable& change : environment) {
      change.value ? setenv(change.name.c_str(), change.value->c_str(), 1) : unsetenv(change.name.c_str());
    }
    const std::vector<char*> words = pointers_to(argv);
    execvp(words[0], words.data());
    const int cause = errno;
    send(link, &cause, sizeof cause, MSG_NOSIGNAL);
  }
  _exit(EXIT_FAILURE);
}

// The signals that ask a program to end. Programs give SIGUSR1 and the like meanings of their own.
constexpr std::array kEndingSignals = {SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGALRM, SIGTERM, SIGXCPU, SIGPWR};

sigset_t all_signals() {
  sigset_t all;
  sigfillset(&all);
  return all;
}

bool ignores(std::int32_t pid, int signal) {
  const auto process = find_process(pid);
  return process && (process->ignored_signals >> (signal - 1) & 1U) != 0;
}

bool is_pending(int signal) {
  sigset_t pending;
  return sigpending(&pending) == 0 && sigismember(&pending, signal) == 1;
}

// Returns once we are continued.
void stop_by(int signal) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  const auto action = std::signal(signal, SIG_DFL);
  std::raise(signal);
  sigprocmask(SIG_UNBLOCK, &one, nullptr);
  sigprocmask(SIG_BLOCK, &one, nullptr);
  std::signal(signal, action);
}

Fd open_terminal() {
  return Fd(open("/dev/tty", O_RDWR | O_CLOEXEC));
}

}  // namespace

WrappedCommand::WrappedCommand(std::span<const std::string> argv, std::span<const Variable> environment,
                               std::array<int, 2> outputs) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw system_error("cannot start a process");
  }
  link_ = Fd(ends[0]);
  const Fd childs_end(ends[1]);

  const sigset_t all = all_signals();
  sigset_t inherited_mask;
  sigprocmask(SIG_BLOCK, &all, &inherited_mask);
  // If SIGCHLD were ignored, the kernel would throw the exit status away.
  const auto inherited_action = std::signal(SIGCHLD, SIG_DFL);

  pid_ = fork();
  if (pid_ < 0) throw system_error("cannot start a process");
  if (pid_ > 0) return;
  link_ = Fd();
  if (outputs[0] >= 0) dup2(outputs[0], STDOUT_FILENO);
  if (outputs[1] >= 0) dup2(outputs[1], STDERR_FILENO);
  std::signal(SIGCHLD, inherited_action);
  sigprocmask(SIG_SETMASK, &inherited_mask, nullptr);
  await_release(childs_end.get(), argv, environment);
}

ChildResult WrappedCommand::run(Companion& companion) {
  const sigset_t all = all_signals();
  const Fd arrivals(signalfd(-1, &all, SFD_CLOEXEC));
  if (!arrivals) throw system_error("cannot wait for signals");
  constexpr int kLookMilliseconds = 100;
  const bool has_terminal = static_cast<bool>(open_terminal());
  send(link_.get(), "!", 1, MSG_NOSIGNAL);
  for (;;) {
    // The child is reaped last. A signal that ended it may still be pending here, and judging that needs the
    // child's entry in /proc.
    siginfo_t change{};
    waitid(P_PID, static_cast<id_t>(pid_), &change, WEXITED | WNOHANG | WNOWAIT);
    pass_on_pending(companion);
    if (change.si_pid != 0) break;
    if (waitid(P_PID, static_cast<id_t>(pid_), &change, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) != 0) break;
    if (change.si_pid == 0) {
      // No signal says that it has made a group of its own, whose other members then stop at the terminal.
      pollfd source{.fd = arrivals.get(), .events = POLLIN};
      if (poll(&source, 1, has_terminal ? kLookMilliseconds : -1) == 0) pass_on_terminal();
    } else if (change.si_code == CLD_STOPPED) {
      follow_stop(change.si_status, companion);
    }
  }
  int status = 0;
  waitpid(pid_, &status, 0);
  if (int cause = 0; recv(link_.get(), &cause, sizeof cause, MSG_DONTWAIT) == sizeof cause) {
    return {.end = ChildEnd::kNotStarted, .code = cause};
  }
  if (WIFEXITED(status)) return {.end = ChildEnd::kExited, .code = WEXITSTATUS(status)};
  return {.end = ChildEnd::kSignalled, .code = WTERMSIG(status)};
}

void WrappedCommand::pass_on_pending(Companion& companion) {
  const sigset_t all = all_signals();
  const timespec at_once{};
  for (siginfo_t signal{}; sigtimedwait(&all, &signal, &at_once) > 0;) {
    const bool is_from_a_process = signal.si_code <= 0;
    if (signal.si_signo == SIGCHLD && !is_from_a_process) continue;
    if (is_from_a_process && (signal.si_pid == getpid() || signal.si_pid == companion.pid())) continue;
    const bool to_group = companion.also_got(signal);
    pass_on(signal, to_group);
    // The companion counts two that came close together as one, so the second would seem to be ours alone.
    while (to_group && signal.si_signo < SIGRTMIN && take_pending(signal.si_signo, signal)) {
      companion.also_got(signal);
    }
  }
}

void WrappedCommand::pass_on(const siginfo_t& signal, bool to_group) {
  if (interruption_ == 0 && interrupts(signal, to_group)) interruption_ = signal.si_signo;
  if (to_group) {
    if (const std::int32_t group = own_group()) kill(-group, signal.si_signo);
  } else if (signal.si_code == SI_QUEUE) {
    sigqueue(pid_, signal.si_signo, signal.si_value);
  } else {
    kill(pid_, signal.si_signo);
  }
}

bool WrappedCommand::interrupts(const siginfo_t& signal, bool has_arrived) const {
  if (std::ranges::count(kEndingSignals, signal.si_signo) == 0) return false;
  // A script may clean up with `kill 0`.
  if (signal.si_pid == pid_) return false;
  if (!ignores(pid_, signal.si_signo)) return true;
  // A handler often ignores its signal while it cleans up. So one that has arrived counts, unless the child
  // inherited the ignoring, or is under nohup.
  return has_arrived && signal.si_signo != SIGHUP && !ignores(getpid(), signal.si_signo);
}

// The group that the child has made for itself, as `timeout` does, if we lead ours. In our place it would
// have led our group, so what is meant for ours is meant for that one. Otherwise 0.
std::int32_t WrappedCommand::own_group() const {
  return getpgrp() == getpid() && getpgid(pid_) == pid_ && getsid(pid_) == getsid(0) ? pid_ : 0;
}

// Returns false unless our group had the terminal, and the child's own group now has it.
bool WrappedCommand::pass_on_terminal() const {
  const Fd terminal = own_group() != 0 ? open_terminal() : Fd();
  if (!terminal || tcgetpgrp(terminal.get()) != getpgrp() || tcsetpgrp(terminal.get(), pid_) != 0)
    return false;
  kill(-pid_, SIGCONT);
  return true;
}

void WrappedCommand::follow_stop(int signal, Companion& companion) const {
  if ((signal == SIGTTIN || signal == SIGTTOU) && pass_on_terminal()) return;
  companion.set_following(true);
  // Stopping would discard a SIGCONT that the child has yet to get.
  if (!is_pending(SIGCONT)) {
    siginfo_t stop{};
    waitid(P_PID, static_cast<id_t>(pid_), &stop, WSTOPPED | WNOHANG);
    if (stop.si_pid != 0) stop_by(signal);
  }
  companion.set_following(false);
}

}  // namespace donelog
