#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cli/client/args/command.h"
#include "cli/client/args/command_input.h"
#include "engine/base/error.h"

namespace donelog::cli {

// The key that stands for a command's `-- CMD…`.
inline constexpr std::string_view kTrailingKey = "command";

// The command that lists the faults itself, and so is not warned of them.
inline constexpr std::string_view kSettingsChecker = "doctor";

// Each chooses a sender.
inline constexpr auto kSenderKeys =
    std::to_array<std::string_view>({kTrailingKey, "notify", "agent", "pane", "cokacdir"});
inline constexpr std::string_view kOneSenderHint =
    "Give just one of `command`, `notify`, `agent`, `pane` and `cokacdir`.";

// What a [collector NAME] may set besides `teams` and `command`: its sender and escalation, and its pace.
inline constexpr auto kCollectorsOwnKeys = std::to_array<std::string_view>(
    {"notify", "agent", "agent-directory", "pane", "cokacdir", "cokacdir-program", "key-in-argv", "output",
     "escalate-after", "escalate-to"});
inline constexpr auto kPacingKeys = std::to_array<std::string_view>(
    {"batch", "max", "wakes-per-hour", "timeout", "retries", "backoff", "remind", "gather", "in-flight"});

struct Settings {
  CommandInput request;       // From the good lines of the command's section.
  std::vector<Error> faults;  // The first few, from any section. Each names its line.
  // Those of the collectors, which need stop only the runner.
  std::vector<Error> collector_faults;
  std::map<std::string, CommandInput> collectors;  // For `pickup`: the flags that each [collector NAME] sets.
};

// Reads the store's donelog.conf, if there is one. Whatever is wrong with it is a fault, and is not thrown.
Settings read_settings(const Command& command, const std::string& store);

// The keys that the command's section may hold.
std::vector<std::string> setting_keys(const Command& command);

}  // namespace donelog::cli
