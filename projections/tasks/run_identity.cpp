#include "projections/tasks/run_identity.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/process/handover.h"

namespace donelog {
namespace {

constexpr std::size_t kSecretBytes = 16;
constexpr const char* kOwnMounts = "/proc/self/ns/mnt";

// Empty if there is no such file.
std::string id_of(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 ? fmt::format("{}-{}", file.st_dev, file.st_ino) : "";
}

Fd open_folder(const RunIdentity& run) {
  return Fd(open(run.store.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

}  // namespace

RunIdentity new_run_identity(const std::string& store, const std::string& task, Attempt attempt) {
  return {random_hex(kSecretBytes),        id_of(store), id_of(kOwnMounts),
          std::to_string(number(attempt)), task,         store};
}

Fd hold_alive(const RunIdentity& run) {
  Fd folder = open_folder(run);
  struct flock lock{.l_type = F_RDLCK, .l_start = lock_offset(run.secret), .l_len = 1};
  if (fcntl(folder.get(), F_OFD_SETLK, &lock) != 0) throw system_error("cannot lock " + run.store);
  return folder;
}

// A task's id has no slash, and the store's path starts with one.
std::string format_run_identity(const RunIdentity& run) {
  return fmt::format("{}/{}/{}/{}/{}{}", run.secret, run.folder_id, run.mounts_id, run.attempt, run.task,
                     run.store);
}

std::optional<RunIdentity> parse_run_identity(std::string_view text) {
  RunIdentity run;
  for (std::string* part : {&run.secret, &run.folder_id, &run.mounts_id, &run.attempt, &run.task}) {
    const std::size_t end = text.find('/');
    if (end == std::string_view::npos) return std::nullopt;
    *part = text.substr(0, end);
    text.remove_prefix(end + 1);
  }
  run.store = fmt::format("/{}", text);
  if (from_hex(run.secret).value_or("").size() != kSecretBytes) return std::nullopt;
  return run;
}

RunState state_of(const RunIdentity& run) {
  if (id_of(run.store) != run.folder_id) {
    // With the run's own mounts nothing hides the store: it was removed or replaced.
    return id_of(kOwnMounts) == run.mounts_id ? RunState::kGone : RunState::kStoreHidden;
  }
  struct flock lock{.l_type = F_WRLCK, .l_start = lock_offset(run.secret), .l_len = 1};
  if (fcntl(open_folder(run).get(), F_OFD_GETLK, &lock) != 0) return RunState::kStoreHidden;
  return lock.l_type == F_UNLCK ? RunState::kGone : RunState::kAlive;
}

bool is_store_of(const RunIdentity& run, const std::string& store) {
  return store == run.store || id_of(store) == run.folder_id;
}

}  // namespace donelog
