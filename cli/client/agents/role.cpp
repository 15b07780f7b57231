#include "cli/client/agents/role.h"

#include <unistd.h>

#include <algorithm>

#include "cli/client/agents/panes.h"
#include "cli/terminal/environment.h"
#include "engine/json/state_file.h"
#include "engine/process/process_table.h"

namespace donelog::cli {
namespace {

constexpr std::string_view kFile = "agent";

}  // namespace

std::optional<RunsAgent> read_runs_agent(const AttemptFolder& folder) {
  return json::read_state_file<RunsAgent>(folder.path_of(kFile));
}

void write_runs_agent(const AttemptFolder& folder, const RunsAgent& agent) {
  folder.create();
  try {
    replace_file(folder.path_of(kFile), json::encode(agent), Durability::kLazy);
  } catch (
      const Error&) {  // NOLINT(bugprone-empty-catch): the agent's exit then counts as a death, and is seen.
  }
}

std::string own_variable(const char* name) {
  std::string value = environment(name);
  if (value.empty() || environment("TMUX").empty()) return value;
  for (auto above = find_process(getppid()); above && variable_of(above->pid, name) == value;
       above = find_process(above->parent)) {
    if (above->name == kTmuxServer) return {};
  }
  return value;
}

bool is_headless(const ProcessId& agent) {
  const std::vector<std::string> words = arguments_of(agent.pid);
  const auto has = [&](const char* word) { return std::ranges::count(words, word) > 0; };
  const bool is_codex = find_process(agent.pid).value_or(ProcessEntry{}).name.starts_with("codex");
  return is_codex ? has("exec") : has("-p") || has("--print");  // Codex's -p names a profile.
}

}  // namespace donelog::cli
