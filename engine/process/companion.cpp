#include "engine/process/companion.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>
#include <tuple>

#include "engine/process/detach.h"
#include "engine/process/identity.h"
#include "engine/process/process_table.h"

namespace donelog {
namespace {

// The companion's name lacks the program's, or `pkill donelog` would signal both processes, which looks like
// a signal to the whole group.
constexpr const char* kName = "run-companion";
constexpr Duration kTick = 50ms;
constexpr int kLookMilliseconds = 200;

// A question is a signal's number, which is answered with its sender's pid or kNobody, or one of these.
enum Question : int { kFollowing = -1, kNotFollowing = -2, kLeave = -3 };
constexpr std::int32_t kNobody = -1;

bool is_stopped(std::int32_t pid) {
  const auto process = find_process(pid);
  return process && process->is_stopped;
}

bool becomes_readable(int fd) {
  pollfd source{.fd = fd, .events = POLLIN};
  return poll(&source, 1, kLookMilliseconds) > 0;
}

void keep_stops_alike(std::int32_t wrapper, std::int32_t command, bool following) {
  if (!is_stopped(wrapper) || is_stopped(command)) return;
  if (following) {
    kill(wrapper, SIGCONT);
  } else if (const auto process = find_process(command); process && !process->has_ended) {
    kill(command, SIGSTOP);
    if (!is_stopped(wrapper)) kill(command, SIGCONT);  // The wrapper was continued meanwhile.
  }
}

// Returns whether the wrapper left the companion. If not, the wrapper has ended.
bool answer_questions(int link, std::int32_t wrapper, std::int32_t command) {
  for (bool following = false;;) {
    while (!becomes_readable(link)) keep_stops_alike(wrapper, command, following);
    int question = 0;
    if (recv(link, &question, sizeof question, 0) != sizeof question) return false;
    if (question == kFollowing || question == kNotFollowing) following = question == kFollowing;
    if (question == kLeave) setsid();
    siginfo_t signal{};
    const std::int32_t answer = question > 0 && take_pending(question, signal) ? signal.si_pid : kNobody;
    send(link, &answer, sizeof answer, MSG_NOSIGNAL);
    if (question == kLeave) return true;
  }
}

// It must never return into the wrapper's code, so an exception ends the process.
// NOLINTNEXTLINE(bugprone-exception-escape)
[[noreturn]] void accompany(int link, std::int32_t wrapper, const ProcessId& command,
                            const Companion::Duties& duties) noexcept {
  rename_process(kName);
  let_go_of_all_but(std::array{link, duties.kept_descriptor});
  std::thread([&] {
    for (;; std::this_thread::sleep_for(kTick)) duties.each_tick();
  }).detach();
  if (answer_questions(link, wrapper, command.pid)) {
    duties.when_left();
  } else {
    while (probe(command) == Liveness::kAlive) std::this_thread::sleep_for(kTick);
  }
  _exit(0);
}

}  // namespace

bool take_pending(int signal, siginfo_t& taken) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  const timespec at_once{};
  return sigtimedwait(&one, &taken, &at_once) == signal;
}

Companion::Companion(std::int32_t command, const Duties& duties) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw system_error("cannot start a process");
  }
  link_ = Fd(ends[0]);
  const Fd companions_end(ends[1]);
  const std::int32_t wrapper = getpid();
  const ProcessId identified = identify(command);
  pid_ = fork();
  if (pid_ < 0) throw system_error("cannot start a process");
  if (pid_ == 0) accompany(companions_end.get(), wrapper, identified, duties);
}

Companion::~Companion() {
  if (is_left_) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

// The kernel signals a group's newest member first, so the companion has a signal before the wrapper does.
bool Companion::also_got(const siginfo_t& signal) {
  // The companion may be stopped. If so, this SIGCONT was not sent to the group, since that would have
  // continued it.
  if (is_stopped(pid_)) {
    kill(pid_, SIGCONT);
    ask(SIGCONT);
    if (signal.si_signo == SIGCONT) return false;
  }
  return ask(signal.si_signo) == signal.si_pid;
}

void Companion::set_following(bool following) {
  ask(following ? kFollowing : kNotFollowing);
}

void Companion::leave() {
  ask(kLeave);
  is_left_ = true;
}

std::int32_t Companion::ask(int question) {
  send(link_.get(), &question, sizeof question, MSG_NOSIGNAL);
  while (!becomes_readable(link_.get())) {
    if (is_stopped(pid_)) kill(pid_, SIGCONT);
  }
  std::int32_t answer = kNobody;
  recv(link_.get(), &answer, sizeof answer, 0);
  return answer;
}

}  // namespace donelog
