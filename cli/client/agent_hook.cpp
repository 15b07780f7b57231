#include "cli/client/agent_hook.h"

#include <poll.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <string_view>
#include <tuple>

#include "cli/client/args/command_line.h"

namespace donelog::cli {
namespace {

constexpr int kLongestPauseMilliseconds = 10;

void leave(int /*signal*/) {
  _exit(0);
}

void give_up(int signal) {
  constexpr std::string_view kLine =
      "donelog: warning: the inbox could not be read in time. Run `donelog inbox` to see it.\n";
  pollfd out{.fd = STDOUT_FILENO, .events = POLLOUT};
  if (poll(&out, 1, 0) == 1) std::ignore = write(STDOUT_FILENO, kLine.data(), kLine.size());
  leave(signal);
}

Hook hook_of(const std::string& name) {
  const Command* command = find_command(name);
  return command != nullptr ? command->hook : Hook::kNone;
}

}  // namespace

Hook hook_named_by(const std::vector<std::string>& words) {
  const auto word =
      std::ranges::find_if(words, [](const std::string& each) { return hook_of(each) != Hook::kNone; });
  if (word == words.end()) return Hook::kNone;
  std::vector<std::string> rest = words;
  const auto name = take_command_name(rest);
  if (name && find_command(*name) != nullptr) return hook_of(*name);
  // As in `--store $UNSET hook` or `--store my folder hook`, where a flag hides the name.
  if (!name) return hook_of(*word);
  return words.front().starts_with('-') ? hook_of(words.back()) : Hook::kNone;
}

void begin_hook(Hook hook, Output& out) {
  if (hook == Hook::kPrompt) out.feed_prompt();
  sigset_t alarms;
  sigemptyset(&alarms);
  sigaddset(&alarms, SIGALRM);
  sigprocmask(SIG_UNBLOCK, &alarms, nullptr);
  std::signal(SIGALRM, hook == Hook::kPrompt ? give_up : leave);
  const itimerval timer{.it_value = hook == Hook::kPrompt ? timeval{3, 0} : timeval{1, 300'000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void end_hook() {
  std::signal(SIGALRM, leave);
  struct stat in{};
  if (fstat(STDIN_FILENO, &in) != 0 || !(S_ISFIFO(in.st_mode) || S_ISSOCK(in.st_mode))) return;
  pollfd source{.fd = STDIN_FILENO, .events = POLLIN};
  std::array<char, 64 * 1024> block;
  while (poll(&source, 1, kLongestPauseMilliseconds) == 1 &&
         read(STDIN_FILENO, block.data(), block.size()) > 0) {
  }
}

}  // namespace donelog::cli
