#include "engine/client/owner_discovery.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include <fmt/core.h>

#include "engine/http/socket.h"

namespace donelog {
namespace {

// It depends on no variable, so that all of a user's clients agree on it.
std::string fallback_root() {
  return fmt::format("/dev/shm/donelog-{}", geteuid());
}

// Any user may have made a folder of this name, so its owner and mode are checked.
bool is_ours_alone(const std::string& folder) {
  struct stat found{};
  return lstat(folder.c_str(), &found) == 0 && S_ISDIR(found.st_mode) && found.st_uid == geteuid() &&
         (found.st_mode & 077) == 0;
}

std::optional<std::string> fallback_path(const std::string& directory) {
  struct stat store{};
  if (!is_ours_alone(fallback_root()) || stat(directory.c_str(), &store) != 0) return std::nullopt;
  return fmt::format("{}/{}-{}", fallback_root(), store.st_dev, store.st_ino);
}

void refuse_stranger(const std::string& directory, const Fd& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid()) return;
  if (struct stat store{}; stat(directory.c_str(), &store) == 0 && store.st_uid == peer.uid) return;
  throw Error(Code::kUnavailable,
              fmt::format("the socket in {} is served by another user, {}", directory, peer.uid),
              "Nothing was sent to it. Keep the store in a folder that only you can write to.");
}

}  // namespace

std::optional<std::string> find_fallback_folder(const std::string& directory) {
  auto fallback = fallback_path(directory);
  return fallback && access(fallback->c_str(), F_OK) == 0 ? fallback : std::nullopt;
}

std::optional<std::string> make_fallback_root() {
  mkdir(fallback_root().c_str(), 0700);
  return is_ours_alone(fallback_root()) ? std::optional(fallback_root()) : std::nullopt;
}

std::optional<std::string> make_fallback_folder(const std::string& directory) {
  make_fallback_root();
  if (const auto fallback = fallback_path(directory)) mkdir(fallback->c_str(), 0700);
  return find_fallback_folder(directory);
}

bool takes_new_files(const std::string& directory) {
  struct statvfs disk{};
  if (access(directory.c_str(), W_OK) != 0 || statvfs(directory.c_str(), &disk) != 0) return false;
  return disk.f_bavail > 0 && (disk.f_favail > 0 || disk.f_files == 0);  // Some disks do not count inodes.
}

void in_store_or_fallback(const std::string& directory, const std::function<void(const std::string&)>& make) {
  try {
    make(directory);
  } catch (const Error& error) {
    // With nothing to read there, an owner would be of no use.
    if (takes_new_files(directory) || access((directory + "/head").c_str(), R_OK) != 0) throw;
    const auto fallback = make_fallback_folder(directory);
    if (!fallback) throw;
    try {
      make(*fallback);
    } catch (const Error&) {
      throw error;
    }
  }
}

std::optional<FileLock> try_lock_in(const std::string& directory, const char* name, std::string* path) {
  std::optional<FileLock> lock;
  in_store_or_fallback(directory, [&](const std::string& folder) {
    lock = FileLock::try_acquire(folder + name);
    if (path != nullptr) *path = folder + name;
  });
  return lock;
}

Fd connect_to_owner(const std::string& directory, std::string* folder) {
  Fd socket = http::connect_to(socket_path(directory));
  const auto fallback = socket ? std::nullopt : find_fallback_folder(directory);
  if (fallback) socket = http::connect_to(socket_path(*fallback));
  if (socket) refuse_stranger(directory, socket);
  if (folder != nullptr) *folder = fallback.value_or(directory);
  return socket;
}

void mark_stop(const std::string& directory) {
  // The file system's own "now" may be too coarse to tell two stops apart.
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  utimensat(AT_FDCWD, owner_lock_path(directory).c_str(), std::array{now, now}.data(), 0);
}

std::optional<std::int64_t> stop_mark(const std::string& directory) {
  struct stat lock{};
  if (stat(owner_lock_path(directory).c_str(), &lock) != 0) return std::nullopt;
  return std::int64_t{lock.st_mtim.tv_sec} * 1'000'000'000 + lock.st_mtim.tv_nsec;
}

}  // namespace donelog
