#include "cli/client/agents/hook_settings.h"

#include <algorithm>
#include <array>
#include <functional>

#include <fmt/core.h>

#include "cli/client/agents/json_text.h"
#include "cli/client/args/shell_words.h"
#include "cli/terminal/environment.h"
#include "engine/base/enums.h"
#include "engine/base/text.h"
#include "engine/process/detach.h"
#include "projections/secrets/keys.h"

namespace donelog::cli {
namespace {

// One for each `Agent`, and the one that a team shares. Ours go in a file that is not committed, since every
// worktree would otherwise be a collector's.
constexpr std::array kProjectFiles{"/.claude/settings.local.json", "/.codex/hooks.json",
                                   "/.claude/settings.json"};

// An agent's hooks may have another PATH and other variables than this shell.
Hooks hooks_in(std::string path, const std::string& verb, const std::string& store) {
  return {std::move(path), verb,
          fmt::format("{} {} --store {}", shell_word(own_program()), verb, shell_word(store))};
}

json::View of_kind(json::View value, json::Kind kind, const std::string& name) {
  if (value.kind() == kind || value.kind() == json::Kind::kAbsent) return value;
  throw Error(Code::kInvalid,
              fmt::format("its {} is not {}", name, kind == json::Kind::kArray ? "a list" : "an object"));
}

json::View all_hooks(const JsonText& settings) {
  return of_kind(member_of(settings.root(), "hooks"), json::Kind::kObject, "`hooks`");
}

json::View groups_of(const JsonText& settings, const std::string& event) {
  return of_kind(member_of(all_hooks(settings), event), json::Kind::kArray, event);
}

bool runs(const std::string& command, const std::string& verb) {
  const auto words = split(command, ' ');
  const auto program = std::ranges::find_if(words, [](std::string_view word) {
    return word.substr(0, word.find_last_not_of("'\"") + 1).ends_with("donelog");
  });
  return std::find(program, words.end(), verb) != words.end();
}

// The store that a hook names, or else the default one. Empty if only a shell could tell.
std::string store_of(const std::string& command) {
  try {
    const std::vector<std::string> words = split_shell_words(command);
    const auto flag =
        std::ranges::find_if(words, [](const std::string& word) { return word.starts_with("--store"); });
    if (flag == words.end()) return default_store();
    return absolute_path(*flag == "--store" && flag + 1 != words.end() ? flag[1]
                                                                       : flag->substr(flag->find('=') + 1));
  } catch (const Error&) {
    return {};
  }
}

struct Found {
  json::View group;
  json::View hook;
};

std::optional<Found> find_hook(const JsonText& settings, const std::string& event,
                               const std::function<bool(const std::string& command)>& is_wanted) {
  for (json::Items group(groups_of(settings, event)); group.next();) {
    for (json::Items hook(member_of(group.value(), "hooks")); hook.next();) {
      const std::string command = member_of(hook.value(), "command").string();
      if (!command.empty() && is_wanted(command)) return Found{group.value(), hook.value()};
    }
  }
  return std::nullopt;
}

}  // namespace

std::string settings_folder(Agent agent) {
  const std::string named = environment(agent == Agent::kClaude ? "CLAUDE_CONFIG_DIR" : "CODEX_HOME");
  if (!named.empty()) return absolute_path(named);
  return absolute_path(agent == Agent::kClaude ? "~/.claude" : "~/.codex");
}

Hooks executor_hooks(Agent agent, const std::string& store) {
  Hooks hooks =
      hooks_in(settings_folder(agent) + (agent == Agent::kClaude ? "/settings.json" : "/hooks.json"),
               "observe", store);
  hooks.events = {"SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd"};
  // Claude Code sends a notification only once a question has waited a while.
  if (agent == Agent::kClaude)
    hooks.events.insert(hooks.events.end(), {"PostToolUseFailure", "Notification", "StopFailure"});
  if (agent == Agent::kCodex) hooks.events.emplace_back("PermissionRequest");
  return hooks;
}

Hooks collector_hooks(Agent agent, const std::string& directory, const std::string& store) {
  Hooks hooks = hooks_in(directory + kProjectFiles.at(number(agent)), "hook", store);
  hooks.events = {"UserPromptSubmit", "SessionStart"};  // A conversation starts again after a compaction.
  return hooks;
}

std::string with_hooks(const std::optional<std::string>& text, Hooks& hooks) {
  JsonText settings(text.value_or(""));
  const std::vector<std::string> lacking = events_lacking(text, hooks);
  if (!text) hooks.made.emplace_back("file");
  if (!all_hooks(settings)) {
    settings.append(settings.root(), R"("hooks": {})");
    hooks.made.emplace_back("hooks");
  }
  for (const std::string& event : lacking) {
    if (!groups_of(settings, event)) {
      settings.append(all_hooks(settings), json::quote(event) + ": []");
      hooks.made.push_back(event);
    }
    settings.append(
        groups_of(settings, event),
        fmt::format(R"({{"hooks": [{{"type": "command", "command": {}}}]}})", json::quote(hooks.command)));
  }
  return settings.text();
}

std::optional<std::string> without_hooks(const std::optional<std::string>& text, const Hooks& hooks) {
  if (!text) return std::nullopt;
  JsonText settings(*text);
  const auto is_spent = [&](json::View container, std::string_view name) {
    return container.text().size() == 2 && std::ranges::count(hooks.made, name) > 0;
  };
  const auto is_ours = [&](const std::string& command) { return command == hooks.command; };
  for (const std::string& event : hooks.events) {
    while (const auto found = find_hook(settings, event, is_ours)) {
      const json::View list = member_of(found->group, "hooks");
      const bool is_alone = list.text().size() == found->hook.text().size() + 2;
      is_alone ? settings.remove(groups_of(settings, event), found->group)
               : settings.remove(list, found->hook);
    }
    if (is_spent(groups_of(settings, event), event))
      settings.remove(all_hooks(settings), groups_of(settings, event));
  }
  if (is_spent(all_hooks(settings), "hooks")) settings.remove(settings.root(), all_hooks(settings));
  if (is_spent(settings.root(), "file")) return std::nullopt;
  return settings.text();
}

std::vector<std::string> events_lacking(const std::optional<std::string>& text, const Hooks& hooks) {
  const JsonText settings(text.value_or(""));
  std::vector<std::string> lacking = hooks.events;
  std::erase_if(lacking, [&](const std::string& event) {
    return find_hook(settings, event,
                     [&](const std::string& command) {
                       return command == hooks.command || runs(command, hooks.verb);
                     })
        .has_value();
  });
  return lacking;
}

std::optional<std::string> other_store_in(const std::optional<std::string>& text, const Hooks& hooks) {
  const JsonText settings(text.value_or(""));
  std::string other;
  const auto serves_other = [&](const std::string& command) {
    other = runs(command, hooks.verb) ? store_of(command) : "";
    return !other.empty() && other != store_of(hooks.command);
  };
  const auto has_one = [&](const std::string& event) {
    return find_hook(settings, event, serves_other).has_value();
  };
  return std::ranges::any_of(hooks.events, has_one) ? std::optional(other) : std::nullopt;
}

bool is_collectors_project(const std::string& directory) {
  return std::ranges::any_of(kProjectFiles, [&](const char* file) {
    try {
      const std::optional<std::string> text = read_text_file(directory + file);
      return text && events_lacking(text, {.verb = "hook", .events = {"UserPromptSubmit"}}).empty();
    } catch (const Error&) {
      return false;  // The agent cannot read it either.
    }
  });
}

}  // namespace donelog::cli
