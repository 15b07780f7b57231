#include "cli/client/agents/panes.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include <fmt/core.h>

#include "cli/terminal/environment.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/state_file.h"
#include "engine/process/process_table.h"
#include "projections/wakes/senders/sender.h"

namespace donelog::cli {
namespace {

constexpr std::size_t kMaxPaneBytes = 1024 * 1024;
constexpr const char* kCollectorSuffix = ".collector";

}  // namespace

std::string tmux(std::vector<std::string> words) {
  words.insert(words.begin(), "tmux");
  std::vector<Variable> unset = collector_environment();
  unset.push_back({kCollectorVariable, std::nullopt});
  ChildResult result = run_child({.argv = std::move(words),
                                  .environment = std::move(unset),
                                  .timeout = 10s,
                                  .capture_limit = kMaxPaneBytes});
  if (!result.succeeded()) {
    throw Error(Code::kUnavailable,
                fmt::format("tmux {}{}", describe_end(result),
                            result.err.empty() ? "" : ": " + in_quotes(trim(result.err), 200)),
                result.end == ChildEnd::kNotStarted ? "Install it: sudo apt install tmux" : "");
  }
  if (result.out.ends_with('\n')) result.out.pop_back();
  return std::move(result.out);
}

bool has_terminal(std::int32_t pid) {
  return input_of(pid).starts_with("/dev/pts/");
}

std::string attach_command(std::int32_t pid) {
  const std::string server = variable_of(pid, "TMUX");
  const std::string pane = variable_of(pid, "TMUX_PANE");
  if (server.empty() || pane.empty() || !has_terminal(pid)) return {};
  return fmt::format("tmux -S {} attach -t {}", shell_word(server.substr(0, server.find(','))),
                     shell_word(pane));
}

Pane::Pane(const std::string& store, std::string_view server_pid, std::string_view id)
    : path_(fmt::format("{}/panes/{}.{}", store, parse_number(server_pid).value_or(0),
                        parse_number(id.substr(id.starts_with('%') ? 1 : 0)).value_or(0))) {}

std::optional<Pane> Pane::around(const std::string& store) {
  const std::string server = environment("TMUX");
  const auto parts = split(server, ',');  // Its socket, its pid and a session.
  if (parts.size() < 3) return std::nullopt;
  return Pane(store, parts[parts.size() - 2], environment("TMUX_PANE"));
}

std::optional<Pane::State> Pane::state() const {
  auto state = json::read_state_file<State>(path_);
  return state && probe(state->agent) == Liveness::kAlive ? state : std::nullopt;
}

void Pane::set_state(const State& state) const {
  const auto before = json::read_state_file<State>(path_);
  if (before && json::encode(*before) == json::encode(state)) return;
  if (!before) {
    const std::filesystem::path folder = std::filesystem::path(path_).parent_path();
    mkdir(folder.c_str(), 0700);
    std::error_code ignored;
    for (const auto& old : std::filesystem::directory_iterator(folder, ignored)) {
      const auto left = json::read_state_file<State>(old.path());
      if (left && probe(left->agent) == Liveness::kGone) unlink(old.path().c_str());
    }
  }
  replace_file(path_, json::encode(state), Durability::kLazy);
}

void Pane::mark_collector(const ProcessId& agent) const {
  replace_file(path_ + kCollectorSuffix, json::encode(State{agent}), Durability::kLazy);
}

std::optional<ProcessId> Pane::collector() const {
  const auto marked = json::read_state_file<State>(path_ + kCollectorSuffix);
  return marked && probe(marked->agent) == Liveness::kAlive ? std::optional(marked->agent) : std::nullopt;
}

}  // namespace donelog::cli
