#include "cli/client/agents/hook_event.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <functional>

#include <fmt/core.h>

#include "cli/terminal/environment.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/json.h"
#include "engine/process/process_table.h"

namespace donelog::cli {
namespace {

bool is_one_of(const std::string& word, std::string_view list) {
  return std::ranges::count(split(list, ' '), word) > 0;
}

// A finished task may stay in the list.
bool has_work_in_background(json::View stop) {
  for (json::Items task(stop["background_tasks"]); task.next();) {
    if (!is_one_of(task.value()["status"].string(), "completed failed killed stopped")) return true;
  }
  return false;
}

std::string error_of(json::View failure) {
  std::vector<std::string> parts;
  for (const char* name : {"error", "error_details", "last_assistant_message"}) {
    const json::View part = failure[name];
    std::string text = part.kind() == json::Kind::kString || !part ? part.string() : std::string(part.text());
    if (!text.empty() && std::ranges::count(parts, text) == 0) parts.push_back(std::move(text));
  }
  return join(parts, ": ");
}

std::string request_of(json::View permission) {
  const json::View input = permission["tool_input"];
  const std::string what = (input["command"] ? input["command"] : input["description"]).string();
  return fmt::format("May it use {}?{}{}", permission["tool_name"].string(), what.empty() ? "" : " ", what);
}

void read_hook(json::View in, HookEvent& event) {
  const std::string name = in["hook_event_name"].string();
  const auto say = [&](Sighting seen, bool is_idle, std::string text = {}) {
    event.seen = seen;
    event.is_idle = is_idle;
    event.text = std::move(text);
  };
  if (name == "SessionStart") {
    if (in["source"].string() != "compact") say(Sighting::kWorking, /*is_idle=*/true);
  } else if (name == "UserPromptSubmit") {
    say(Sighting::kWorking, /*is_idle=*/false);
  } else if (name == "PreToolUse" || name.starts_with("PostToolUse")) {
    // A subagent may work on while its parent waits.
    if (!in["agent_id"]) say(Sighting::kWorking, /*is_idle=*/false);
    event.is_frequent = true;
  } else if (name == "Stop") {
    // Work in the background may be waiting for an answer, so this says nothing of that.
    if (has_work_in_background(in)) return;
    const bool will_resume = json::Items(in["session_crons"]).next();
    say(will_resume ? Sighting::kWorking : Sighting::kTurnEnded, /*is_idle=*/true,
        in["last_assistant_message"].string());
  } else if (name == "StopFailure") {
    say(Sighting::kApiError, /*is_idle=*/true, error_of(in));
  } else if (name == "PermissionRequest") {
    say(Sighting::kQuestion, /*is_idle=*/false, request_of(in));
  } else if (name == "Notification") {
    const std::string type = in["notification_type"].string();
    if (is_one_of(type, "permission_prompt elicitation_dialog elicitation_url_dialog agent_needs_input"))
      say(Sighting::kQuestion, /*is_idle=*/false, in["message"].string());
    if (type == "idle_prompt") event.is_idle = true;  // No hook tells of an interrupt, but this follows it.
  } else if (name == "SessionEnd") {
    const std::string reason = in["reason"].string();
    event.seen = is_one_of(reason, "prompt_input_exit logout clear resume") ? Sighting::kClosedByUser
                                                                            : Sighting::kClosed;
    event.ends_process = !is_one_of(reason, "clear resume");
  }
}

}  // namespace

HookEvent parse_hook_event(std::string_view json) {
  const std::string text = json::compact(repair_utf8(json));
  const json::View in(text);
  HookEvent event{.conversation = in["session_id"].string(),
                  .directory = in["cwd"].string(),
                  .turn = in["turn_id"].string()};
  if (in["type"].string() == "agent-turn-complete") {
    event = {.conversation = in["thread-id"].string(),
             .directory = event.directory,
             .seen = Sighting::kTurnEnded,
             .text = in["last-assistant-message"].string(),
             .is_idle = true,
             .turn = in["turn-id"].string(),
             .has_closing = false};
  } else {
    read_hook(in, event);
  }
  if (event.conversation.empty()) {
    throw Error(Code::kInvalid, "the JSON has no session_id or thread-id",
                "`observe` is for an agent's hooks, which `donelog init` sets up.");
  }
  // Claude Code's `cwd` follows each `cd`.
  if (std::string project = environment("CLAUDE_PROJECT_DIR"); !project.empty())
    event.directory = repair_utf8(project);
  if (event.directory.empty()) event.directory = repair_utf8(working_directory_if_any());
  return event;
}

std::string task_named_after(const HookEvent& event) {
  constexpr std::size_t kNameBytes = 60;
  constexpr std::size_t kIdBytes = 8;
  const auto is_plain = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; };
  std::string name = event.directory.substr(0, event.directory.find_last_not_of('/') + 1);
  name = name.substr(name.rfind('/') + 1, kNameBytes);
  std::ranges::replace_if(
      name, [&](char c) { return (c & 0x80) == 0 && c != '.' && c != '_' && !is_plain(c); }, '-');
  name.erase(0, name.find_first_not_of(".-"));
  while (!is_utf8(name)) name.pop_back();
  std::string id = event.conversation;
  std::erase_if(id, std::not_fn(is_plain));
  return fmt::format("{}-{}", is_task_id(name) ? name : "agent",
                     id.substr(id.size() - std::min(id.size(), kIdBytes)));
}

ProcessId agent_process() {
  // A script may stand between the agent and us, and pipe the JSON on. What the agent starts for a hook has a
  // pipe or a socket for its stdin.
  constexpr int kMostBetween = 6;
  std::optional<ProcessEntry> below = find_process(getpid());
  for (int between = 0; below && between <= kMostBetween; ++between) {
    const std::optional<ProcessEntry> above = find_process(below->parent);
    const bool is_agent = above && (above->name.starts_with("claude") || above->name.starts_with("codex"));
    if (is_agent && !input_of(below->pid).starts_with('/')) return identify(above->pid);
    below = above;
  }
  // For an agent of another name: whatever passed the hook's stdin on to us is a part of the hook.
  const std::string input = input_of(getpid());
  std::optional<ProcessEntry> process = find_process(getppid());
  while (process && process->parent > 0 && input_of(process->pid) == input)
    process = find_process(process->parent);
  return identify(process ? process->pid : getppid());
}

}  // namespace donelog::cli
