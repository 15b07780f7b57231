#include "engine/process/lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>

namespace donelog {

std::optional<FileLock> FileLock::take(const std::string& path, int operation) {
  for (;;) {
    // Read-only, so that a lock file on a read-only disk can be locked too.
    FileLock lock(Fd(open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600)));
    if (!lock.file_) throw system_error("cannot open " + path);
    if (flock(lock.file_.get(), operation) == 0) {
      if (lock.is_at(path)) return lock;  // Else the file was replaced during the wait.
    } else if (errno == EWOULDBLOCK) {
      return std::nullopt;
    } else if (errno != EINTR) {
      throw system_error("cannot lock " + path);
    }
  }
}

std::optional<FileLock> FileLock::try_acquire(const std::string& path) {
  return take(path, LOCK_EX | LOCK_NB);
}

std::optional<FileLock> FileLock::try_share(const std::string& path) {
  return take(path, LOCK_SH | LOCK_NB);
}

FileLock FileLock::acquire(const std::string& path) {
  return *take(path, LOCK_EX);
}

bool FileLock::is_at(const std::string& path) const {
  struct stat held{};
  struct stat named{};
  return fstat(file_.get(), &held) == 0 && stat(path.c_str(), &named) == 0 && held.st_dev == named.st_dev &&
         held.st_ino == named.st_ino;
}

FileLock FileLock::share(const std::string& path) {
  return *take(path, LOCK_SH);
}

}  // namespace donelog
