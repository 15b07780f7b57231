// The checks of what `init` sets up.

#include <sys/stat.h>

#include <fmt/core.h>

#include "cli/client/agents/installed.h"
#include "cli/client/agents/json_text.h"
#include "cli/client/args/shell_words.h"
#include "cli/client/doctor/checks.h"
#include "engine/base/text.h"
#include "projections/secrets/notify_url.h"
#include "projections/wakes/holdups/holdups.h"
#include "projections/wakes/senders/notify_sender.h"

namespace donelog::cli {
namespace {

// The file that switches all of an agent's hooks off, if one does.
std::optional<std::string> switched_off_by(const std::string& path, const JsonText& settings) {
  if (member_of(settings.root(), "disableAllHooks").text() == "true") return path;
  if (!path.ends_with("/hooks.json")) return std::nullopt;
  // A table of plain keys reads the same as TOML and as INI.
  std::string config = path.substr(0, path.rfind('/')) + "/config.toml";
  for (const IniLine& line : parse_ini(read_text_file(config).value_or(""))) {
    if (line.section == "features" && line.key == "hooks" && line.value.starts_with("false")) return config;
  }
  return std::nullopt;
}

void check(Checkup& checkup, const Hooks& hooks) {
  const std::optional<std::string> text = read_text_file(hooks.path);
  const bool is_codex = hooks.path.ends_with("/hooks.json");
  const std::string project = hooks.path.substr(0, hooks.path.rfind("/."));
  const std::string again =
      hooks.verb == "observe"
          ? checkup.command({"init", is_codex ? "--codex" : "--claude"})
          : fmt::format("cd {} && {}", inert_word(project),
                        checkup.command({"init", "--collector", is_codex ? "--codex" : "--claude"}));
  const std::string program = split_shell_words(hooks.command).at(0);
  if (const auto lacking = events_lacking(text, hooks); !lacking.empty()) {
    checkup.fail("hooks", fmt::format("{} lacks the hook for {}.", hooks.path, join(lacking, ", ")),
                 "Put it back", again);
  } else if (!can_run(program)) {
    checkup.fail("hooks", fmt::format("The hooks in {} run {}, which is gone.", hooks.path, program),
                 "Renew them", again);
  } else if (const auto file = switched_off_by(hooks.path, JsonText(text.value_or("")))) {
    checkup.fail("hooks", *file + " switches all hooks off.", "Take that setting out", edit_command(*file));
  } else {
    checkup.pass("hooks", fmt::format("{} runs `{}`.", hooks.path, hooks.verb));
  }
}

}  // namespace

void check_notices(Checkup& checkup, const std::string& setting) {
  const std::string named = notify_file_of(setting, checkup.store());
  const std::string file = named.empty() ? settings_path(checkup.store()) : named;
  try {
    const std::string url = read_notify_url(setting, checkup.store());
    if (!can_run(kApprise)) return;  // The check of the sender has said so.
    check_notify_url(url);
  } catch (const Error& error) {
    return checkup.fail("notices", sentence(error.what()), std::string(trim(error.hint() + " Edit it")),
                        edit_command(file));
  }
  if (struct stat status{}; stat(file.c_str(), &status) == 0 && (status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    return checkup.fail("notices", file + " holds the URL for notices, and is open to others.",
                        "Make it private", "chmod 600 " + inert_word(file));
  }
  checkup.pass("notices", fmt::format("Apprise knows the URL in {}.", file));
}

void check_hooks(Checkup& checkup) {
  for (const Hooks& hooks : read_installed(checkup.store()).hooks) {
    try {
      check(checkup, hooks);
    } catch (const Error& error) {
      checkup.fail("hooks", fmt::format("{} cannot be read: {}.", hooks.path, error.what()), "Mend it",
                   edit_command(hooks.path));
    }
  }
}

}  // namespace donelog::cli
