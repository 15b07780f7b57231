#include "cli/terminal/environment.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

#include <fmt/core.h>

#include "engine/base/file.h"
#include "engine/base/unicode.h"
#include "projections/tasks/run_identity.h"

namespace donelog::cli {
namespace {

// The run that set DONELOG_ATTEMPT, if it is gone.
std::optional<RunIdentity> gone_run() {
  auto run = parse_run_identity(environment(kRunVariable));
  return run && run->attempt == environment("DONELOG_ATTEMPT") && state_of(*run) == RunState::kGone
             ? run
             : std::nullopt;
}

std::string home() {
  std::string path = environment("HOME");
  if (path.starts_with('/')) return path;
  throw Error(Code::kInvalid, "HOME does not name the home directory",
              "Set HOME, or give a whole path. For the store, that is --store DIR or DONELOG_STORE.");
}

std::string working_directory() {
  if (std::string path = working_directory_if_any(); !path.empty()) return path;
  throw system_error("cannot find the working directory", Code::kInvalid, "Give a path that starts with /.");
}

}  // namespace

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool attempt_outlived_run() {
  return gone_run().has_value();
}

bool variables_outlived_run() {
  const auto run = gone_run();
  return run && run->task == environment("DONELOG_TASK");
}

std::string user_name() {
  for (const char* variable : {"USER", "LOGNAME"}) {
    if (std::string name = environment(variable); !name.empty()) return shorten(printable(name), 64);
  }
  return fmt::format("uid {}", getuid());
}

std::string working_directory_if_any() {
  std::array<char, PATH_MAX> path{};
  return getcwd(path.data(), path.size()) != nullptr ? path.data() : "";
}

std::string executor() {
  return variables_outlived_run() ? "" : environment("DONELOG_TASK");
}

std::string absolute_path(std::string_view path, std::string_view base) {
  if (path.empty()) {
    throw Error(Code::kInvalid, "the path is empty",
                "If it came from a shell variable, check that the variable is set.");
  }
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  if (path.starts_with('/')) return std::string(path);
  // No shell expands the ~ of --store=~/log, or one in donelog.conf.
  if (path == "~" || path.starts_with("~/")) return home().append(path.substr(1));
  if (path.starts_with("./")) path.remove_prefix(2);
  return fmt::format("{}/{}", base.empty() ? working_directory() : std::string(base), path);
}

std::string default_store() {
  if (const std::string named = environment("DONELOG_STORE"); !named.empty()) {
    if (named.starts_with('/') || named.starts_with("~/")) return absolute_path(named);
    throw Error(Code::kInvalid,
                fmt::format("DONELOG_STORE is {}, which is not an absolute path", in_quotes(named)),
                "Start it with /, so that a command finds the same store from any directory.");
  }
  // The XDG specification says to ignore a relative path.
  const std::string data = environment("XDG_DATA_HOME");
  return absolute_path(data.starts_with('/') ? data : "~/.local/share") + "/donelog";
}

}  // namespace donelog::cli
