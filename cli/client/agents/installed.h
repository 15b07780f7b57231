#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/client/agents/hook_settings.h"
#include "engine/json/state_file.h"
#include "engine/process/identity.h"

namespace donelog::cli {

inline constexpr const char* kInstalledFile = "init.json";

// What `init` has set up for a store, so that `doctor` can check it and `--undo` take out just that.
struct Installed {
  std::vector<Hooks> hooks;
  std::string settings;        // The text that it added to donelog.conf.
  bool made_settings = false;  // There was no such file before.
  bool switched_on = false;    // It wrote the enable file.
  std::optional<std::string> enable_file_before;
  std::optional<ProcessId> runner;  // One that it started without systemd.
  bool enabled_unit = false;
  std::string unit_file;  // That it wrote.
};
BOOST_DESCRIBE_STRUCT(Installed, (),
                      (hooks, settings, made_settings, switched_on, enable_file_before, runner, enabled_unit,
                       unit_file))

inline Installed read_installed(const std::string& store) {
  return json::read_state_file<Installed>(store + '/' + kInstalledFile).value_or(Installed{});
}

}  // namespace donelog::cli
