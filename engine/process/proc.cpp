#include "engine/process/proc.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "engine/base/file.h"

namespace donelog {

std::optional<std::string> read_proc(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 4096> block;
  const ssize_t size = file ? read(file.get(), block.data(), block.size()) : -1;
  if (size >= 0) return std::string(block.data(), static_cast<std::size_t>(size));
  if (errno == ENOENT || errno == ENOTDIR || errno == ESRCH || errno == EACCES || errno == EPERM)
    return std::nullopt;
  throw system_error("cannot read " + path);
}

std::uint64_t namespace_inode(const std::string& kind) {
  struct stat space{};
  return stat(("/proc/self/ns/" + kind).c_str(), &space) == 0 ? space.st_ino : 0;
}

}  // namespace donelog
