#pragma once

#include <optional>
#include <string>
#include <utility>

#include "engine/base/file.h"

namespace donelog {

// An exclusive lock on a file, which is created private if it is missing and is never removed.
// The kernel releases it when it is destroyed or its process dies. Programs that the holder runs do not get
// it. Each way to take it throws kUnavailable if the file cannot be opened.
class FileLock {
 public:
  // Returns nothing if it is held, by this process or another.
  static std::optional<FileLock> try_acquire(const std::string& path);
  // The same for a lock that any number may share, and that keeps out only the exclusive kind.
  static std::optional<FileLock> try_share(const std::string& path);
  // Each waits for as long as it is kept out.
  static FileLock acquire(const std::string& path);
  static FileLock share(const std::string& path);

  // Whether `path` still names the locked file. If not, the lock keeps nobody out.
  bool is_at(const std::string& path) const;

 private:
  explicit FileLock(Fd file) : file_(std::move(file)) {}
  static std::optional<FileLock> take(const std::string& path, int operation);

  Fd file_;
};

}  // namespace donelog
