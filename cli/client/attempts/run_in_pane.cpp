#include "cli/client/attempts/run_in_pane.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <thread>

#include <fmt/core.h>

#include "cli/client/agents/panes.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/text.h"
#include "engine/process/detach.h"
#include "engine/process/process_table.h"
#include "engine/process/words.h"

namespace donelog::cli {
namespace {

constexpr const char* kCallerVariable = "DONELOG_PANE_FOR";
constexpr const char* kOwnPaneVariable = "DONELOG_OWN_PANE";  // The task, and a slash.

// The variables that say which terminal a process has.
constexpr auto kPanesOwn =
    std::to_array<const char*>({"TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION",
                                "COLUMNS", "LINES", kOwnPaneVariable});

std::string session_for(std::string task) {
  std::ranges::replace_if(
      task, [](char c) { return std::string_view(".:;#$=").find(c) != std::string_view::npos; }, '_');
  try {
    tmux({"has-session", "-t", "=" + task});
    return fmt::format("{}-{}", task, getpid());
  } catch (const Error&) {
    return task;
  }
}

[[noreturn]] void become_run_of(std::int32_t caller) {
  std::vector<std::string> words = arguments_of(caller);
  const auto own_words_end = std::ranges::find(words, "--");
  words.erase(std::remove(words.begin(), own_words_end, "--tmux"), own_words_end);
  std::vector<std::string> variables;
  const std::string inherited = environment_of(caller);
  for (const std::string_view variable : split(inherited, '\0')) {
    const std::string_view name = variable.substr(0, variable.find('='));
    if (!variable.empty() && std::ranges::count(kPanesOwn, name) == 0) variables.emplace_back(variable);
  }
  for (const char* name : kPanesOwn) {
    if (const char* value = std::getenv(name)) variables.push_back(fmt::format("{}={}", name, value));
  }
  if (!words.empty() && chdir(fmt::format("/proc/{}/cwd", caller).c_str()) == 0)
    execve(own_program().c_str(), pointers_to(words).data(), pointers_to(variables).data());
  throw system_error("cannot take over from the `run` that opened this pane");
}

}  // namespace

void run_in_pane(Invocation& call) {
  if (const auto caller = parse_number(environment(kCallerVariable)))
    become_run_of(static_cast<std::int32_t>(*caller));
  const std::string& task = call.arguments()[0];
  const auto status = [&] {
    StatusPage page =
        ask_status(call.owner(IfMissing::kCreate), {.tasks = {task}, .endings = 0, .brief = true});
    return page.tasks.empty() ? Status{} : std::move(page.tasks[0]);
  };
  const Position before = status().position;
  // tmux ends a command at a word that ends in a semicolon, as the store's path might.
  const std::string pid =
      tmux({"new-session", "-d", "-s", session_for(task), "-P", "-F", "#{pane_pid}", "env",
            fmt::format("{}={}", kCallerVariable, getpid()),
            fmt::format("{}={}/", kOwnPaneVariable, call.is_on("capture") ? task : ""), own_program(), "run",
            "in-pane", "--tmux", fmt::format("--store={}/", call.store()), "--", "true"});
  const ProcessId pane = identify(static_cast<std::int32_t>(parse_number(pid).value_or(0)));
  for (;; std::this_thread::sleep_for(5ms)) {
    const bool is_over = probe(pane) != Liveness::kAlive;
    const Status now = status();
    const bool is_ours = std::ranges::count(now.pids, pane.pid) > 0;
    if (is_ours || (now.position != before && (is_over || has_ended(now.state)))) {
      const std::string attach = attach_command(pane.pid);
      return call.out().note(fmt::format("{} has started in tmux (attempt {}).{}", task, number(now.attempt),
                                         attach.empty() ? "" : " See it with: " + attach));
    }
    if (is_over)
      throw Error(Code::kUnavailable, "the pane ended before it started " + task,
                  "Run it without --tmux to see why.");
  }
}

bool keeps_pane(const std::string& task) {
  return environment(kOwnPaneVariable) == task + '/';
}

void keep_pane(const AttemptFolder& folder, const Secrets& secrets) {
  try {
    const std::string text = tmux({"capture-pane", "-p", "-J", "-S", "-200", "-t", environment("TMUX_PANE")});
    std::string lines;
    for (const std::string_view line : split(text, '\n'))
      lines.append(line.substr(0, line.find_last_not_of(' ') + 1)) += '\n';
    lines.resize(lines.find_last_not_of('\n') + 1);
    if (lines.empty()) return;
    folder.create();
    folder.keep(kStreams[0], lines + '\n', secrets);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what was kept before stays.
  }
}

}  // namespace donelog::cli
