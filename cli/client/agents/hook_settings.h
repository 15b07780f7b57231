// The hooks in the settings of Claude Code and Codex, which have one form.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>

namespace donelog::cli {

// One command of ours, as a hook for some events, in one file of settings.
struct Hooks {
  std::string path;
  std::string verb;     // `observe` or `hook`.
  std::string command;  // For a shell.
  std::vector<std::string> events;
  std::vector<std::string> made;  // What was not there before: "file", "hooks", and the names of events.
};
BOOST_DESCRIBE_STRUCT(Hooks, (), (path, verb, command, events, made))

enum class Agent { kClaude, kCodex };

// The folder of the user's own settings.
std::string settings_folder(Agent agent);

// `observe`, in the user's settings.
Hooks executor_hooks(Agent agent, const std::string& store);
// `hook`, in those of the project in `directory`.
Hooks collector_hooks(Agent agent, const std::string& directory, const std::string& store);

// Each of these takes the file's text, or nothing if there is no file, and throws kInvalid if it cannot be
// parsed.

// An event that has a hook with that verb, which someone wrote themselves, is left alone. It fills in `made`.
std::string with_hooks(const std::optional<std::string>& text, Hooks& hooks);
// Nothing if the file was made for them, and holds nothing else.
std::optional<std::string> without_hooks(const std::optional<std::string>& text, const Hooks& hooks);
std::vector<std::string> events_lacking(const std::optional<std::string>& text, const Hooks& hooks);
// The store of such a hook, if it is not that of `hooks`.
std::optional<std::string> other_store_in(const std::optional<std::string>& text, const Hooks& hooks);

// Whether the settings of the project in `directory` give its agents the inbox.
bool is_collectors_project(const std::string& directory);

}  // namespace donelog::cli
