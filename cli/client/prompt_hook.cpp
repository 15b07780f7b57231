#include "cli/client/prompt_hook.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <string_view>
#include <tuple>

#include "cli/client/args/command.h"
#include "cli/client/args/command_line.h"

namespace donelog::cli {
namespace {

constexpr unsigned kLongestSeconds = 3;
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

bool is_hook(const std::string& name) {
  const Command* command = find_command(name);
  return command != nullptr && command->is_prompt_hook;
}

}  // namespace

bool names_prompt_hook(const std::vector<std::string>& words) {
  if (std::ranges::none_of(words, is_hook)) return false;
  std::vector<std::string> rest = words;
  const auto name = take_command_name(rest);
  if (name && find_command(*name) != nullptr) return is_hook(*name);
  // As in `--store $UNSET hook` or `--store my folder hook`, where a flag hides the name.
  return !name || (words.front().starts_with('-') && is_hook(words.back()));
}

void begin_prompt_hook(Output& out) {
  out.feed_prompt();
  sigset_t alarms;
  sigemptyset(&alarms);
  sigaddset(&alarms, SIGALRM);
  sigprocmask(SIG_UNBLOCK, &alarms, nullptr);
  std::signal(SIGALRM, give_up);
  alarm(kLongestSeconds);
}

void end_prompt_hook() {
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
