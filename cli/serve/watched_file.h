#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <string>
#include <tuple>

#include "engine/base/file.h"

namespace donelog::serve {

// Tells when a file has to be read again.
class WatchedFile {
 public:
  explicit WatchedFile(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }

  // Since the last call, or since a time when there was no such file.
  bool has_changed() {
    struct stat file{};
    if (stat(path_.c_str(), &file) == 0 && stamp_of(file) == seen_) return false;
    held_ = Fd(open(path_.c_str(), O_PATH | O_CLOEXEC));
    const Stamp now = fstat(held_.get(), &file) == 0 ? stamp_of(file) : Stamp{};
    return std::exchange(seen_, now) != now;
  }

 private:
  using Stamp = std::tuple<ino_t, off_t, time_t, long>;
  static Stamp stamp_of(const struct stat& file) {
    return {file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
  }

  std::string path_;
  Fd held_;  // So that no replacement, however quick, can have its inode.
  Stamp seen_;
};

}  // namespace donelog::serve
