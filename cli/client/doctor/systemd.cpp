#include <unistd.h>

#include <filesystem>

#include <fmt/core.h>

#include "cli/client/doctor/checks.h"
#include "engine/base/ini.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/process/child.h"
#include "projections/wakes/holdups/holdups.h"

namespace donelog::cli {
namespace {

namespace fs = std::filesystem;

constexpr Duration kAnswerTime = 10s;
constexpr const char* kTimer = "donelog-pickup-once.timer";
constexpr const char* kTimersService = "donelog-pickup-once.service";

// `systemctl --user` finds its manager through this folder.
bool has_user_manager() {
  const std::string runtime = environment("XDG_RUNTIME_DIR");
  return !runtime.empty() && access((runtime + "/systemd").c_str(), F_OK) == 0;
}

// Whether a unit whose `Environment` is this runs on `store`.
bool leads_to(const std::string& variables, const std::string& store) {
  constexpr std::string_view kName = "DONELOG_STORE=";
  if (variables.find(kName) == std::string::npos) {
    const std::string data = environment("XDG_DATA_HOME");
    return store == (data.empty() ? environment("HOME") + "/.local/share" : data) + "/donelog";
  }
  const std::string setting = std::string(kName) + store;
  return (variables + ' ').find(setting + ' ') != std::string::npos ||
         variables.find(setting + '"') != std::string::npos;
}

// Where the units were installed with this program, if they were.
std::optional<fs::path> shipped_service() {
  std::error_code ignored;
  const fs::path prefix = fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
  for (const char* folder : {"share/systemd/user", "lib/systemd/user"}) {
    if (fs::path unit = prefix / folder / kRunnerService; fs::exists(unit, ignored)) return unit;
  }
  return std::nullopt;
}

void check_linger(Checkup& checkup) {
  const ChildResult result =
      run_child({.argv = {"loginctl", "show-user", std::to_string(geteuid()), "--property=Linger"},
                 .timeout = kAnswerTime});
  if (trim(result.out) == "Linger=yes") return checkup.pass("linger", "Your units start at boot.");
  checkup.fail("linger",
               result.succeeded()
                   ? "Your units stop when you log out, and do not start at boot."
                   : fmt::format("Lingering is not confirmed: loginctl {}.", describe_end(result)),
               "Turn lingering on", "loginctl enable-linger");
}

}  // namespace

Systemd::Systemd(const std::string& store) : is_present_(has_user_manager()) {
  if (!is_present_) return;
  unit_ = describe(kRunnerService);
  service_ = kRunnerService;
  if (trouble_.empty() && !unit_.is_active && !unit_.is_enabled) {
    if (const Unit timer = describe(kTimer); timer.is_active || timer.is_enabled) {
      unit_ = timer;
      service_ = kTimersService;
      unit_.environment = describe(service_).environment;
    }
  }
  serves_store_ = leads_to(unit_.environment, store);
}

Systemd::Unit Systemd::describe(const std::string& name) {
  const ChildResult result =
      run_child({.argv = {"systemctl", "--user", "show", name,
                          "--property=LoadState,ActiveState,UnitFileState,Environment"},
                 .timeout = kAnswerTime});
  if (!result.succeeded()) trouble_ = describe_end(result) + ": " + in_quotes(trim(result.err), 200);
  Unit unit{.name = name};
  for (const IniLine& line : parse_ini(result.out)) {
    if (line.key == "loadstate") unit.is_loaded = line.value == "loaded";
    if (line.key == "activestate") unit.is_active = line.value == "active";
    if (line.key == "unitfilestate") unit.is_enabled = line.value == "enabled";
    if (line.key == "environment") unit.environment = line.text;
  }
  return unit;
}

std::optional<std::string> Systemd::start_command() const {
  if (!unit_.is_loaded || unit_.is_active || !serves_store_) return std::nullopt;
  return "systemctl --user enable --now " + unit_.name;
}

void Systemd::check(Checkup& checkup, bool has_runner) const {
  if (!is_present_) return checkup.pass("unit", "This session has no systemd, so no unit is checked.");
  check_unit(checkup, has_runner);
  check_linger(checkup);
}

void Systemd::check_unit(Checkup& checkup, bool has_runner) const {
  const std::string& name = unit_.name;
  if (!trouble_.empty()) {
    checkup.fail("unit", "systemctl " + trouble_ + '.', "See what is wrong with it",
                 "systemctl --user status");
  } else if (unit_.is_active && unit_.is_enabled && has_runner) {
    checkup.pass("unit", name + " is enabled and active.");
  } else if (!unit_.is_loaded) {
    const auto shipped = shipped_service();
    checkup.fail("unit", "systemd has no unit for the runner, so nothing starts one again.",
                 shipped ? "Add it" : "Install donelog with its units, from its source folder",
                 shipped ? "systemctl --user enable --now " + inert_word(shipped->string())
                         : "cmake --install build --prefix ~/.local && systemctl --user daemon-reload");
  } else if (!serves_store_) {
    checkup.fail("unit", service_ + " runs on another store.",
                 fmt::format("Under [Service], add Environment=\"DONELOG_STORE={}\"", checkup.store()),
                 fmt::format("systemctl --user edit {0} && systemctl --user try-restart {0}", service_));
  } else if (!unit_.is_active || !unit_.is_enabled) {
    checkup.fail("unit", fmt::format("{} is not {}.", name, unit_.is_enabled ? "running" : "enabled"),
                 "Start it, now and at each boot", "systemctl --user enable --now " + name);
  } else {
    checkup.fail("unit", name + " is active, yet no runner is alive.", "See what it says",
                 "journalctl --user -n 30 -u " + service_);
  }
}

}  // namespace donelog::cli
