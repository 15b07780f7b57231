#include "cli/client/init/changes.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <tuple>

#include <fmt/core.h>

#include "engine/base/unicode.h"

namespace donelog::cli {
namespace {

namespace fs = std::filesystem;

}  // namespace

Changes::Changes(Invocation& call)
    : call_(call), is_dry_run_(call.is_on("dry-run")), installed_(read_installed(call.store())) {}

void Changes::make(const std::string& what, const std::function<void()>& change) {
  if (!is_dry_run_) {
    change();
    if (access(store().c_str(), F_OK) == 0)
      replace_file(store() + '/' + kInstalledFile, json::encode(installed_) + '\n', Durability::kSynced);
  }
  is_empty_ = false;
  Output& out = call_.out();
  out.line(out.json() ? json::Object().add("change", what).add("dry_run", is_dry_run_).text()
                      : fmt::format("{}  {}", is_dry_run_ ? "to do" : out.paint(Colour::kGreen, "done"),
                                    printable(what)));
  out.flush();
}

void rewrite_file(const std::string& path, const std::optional<std::string>& text) {
  constexpr int kMostLinks = 40;
  std::error_code failure;
  fs::path target = path;
  for (int links = 0; links < kMostLinks && fs::is_symlink(target, failure); ++links)
    target = target.parent_path() / fs::read_symlink(target, failure);
  struct stat file{};
  const bool exists = stat(target.c_str(), &file) == 0;
  if (exists && (access(target.c_str(), W_OK) != 0 || (!text && unlink(target.c_str()) != 0)))
    throw system_error("cannot change " + path);
  if (!text) return;
  make_private_directory(target.parent_path());
  replace_file(target, *text, Durability::kSynced);
  if (!exists) return;
  std::ignore = chown(target.c_str(), file.st_uid, file.st_gid);
  chmod(target.c_str(), file.st_mode);
}

}  // namespace donelog::cli
