// What Claude Code and Codex tell a hook.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "projections/tasks/commands/observe.h"

namespace donelog::cli {

struct HookEvent {
  std::string conversation;
  std::string directory;
  std::optional<Sighting> seen;  // None if the log need not hear of it.
  std::string text;
  std::optional<bool> is_idle;  // Whether the agent now waits at its prompt. None if the event does not tell.
  std::string turn;             // Codex names each, and may report one both to a hook and to `notify`.
  bool is_frequent = false;     // It comes with each use of a tool.
  bool ends_process = false;    // The closing is not just that of one conversation.
  bool has_closing = true;      // The agent's closing will be reported too. Codex's `notify` gets none.
};

// Throws kInvalid unless it is a JSON object that names its conversation. An event that it does not know says
// nothing.
HookEvent parse_hook_event(std::string_view json);

// The last name of the directory, and the end of the conversation's id, whose start may be only a time.
std::string task_named_after(const HookEvent& event);

// The process that ran the caller as its hook, past any shell or script between them.
ProcessId agent_process();

}  // namespace donelog::cli
