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

std::string home() {
  std::string path = environment("HOME");
  if (path.starts_with('/')) return path;
  throw Error(Code::kInvalid, "HOME does not name the home directory",
              "Set HOME, or give a whole path. For the store, that is --store DIR or DONELOG_STORE.");
}

std::string working_directory() {
  std::array<char, PATH_MAX> path{};
  if (getcwd(path.data(), path.size()) != nullptr) return path.data();
  throw system_error("cannot find the working directory", Code::kInvalid, "Give a path that starts with /.");
}

}  // namespace

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool attempt_outlived_run() {
  const auto run = parse_run_identity(environment(kRunVariable));
  return run && run->attempt == environment("DONELOG_ATTEMPT") && state_of(*run) == RunState::kGone;
}

bool variables_outlived_run() {
  return attempt_outlived_run() &&
         parse_run_identity(environment(kRunVariable)).value_or(RunIdentity{}).task ==
             environment("DONELOG_TASK");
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
