#include "engine/base/file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include <fmt/core.h>

namespace donelog {
namespace {

std::string parent_of(const std::string& path) {
  const std::filesystem::path parent = std::filesystem::path(path).parent_path();
  return parent.empty() ? "." : parent.string();
}

// After a failed read or write: whether to try again. An inherited descriptor may be non-blocking.
bool can_retry(int fd, short events) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd wanted{.fd = fd, .events = events};
  return poll(&wanted, 1, -1) >= 0 || errno == EINTR;
}

}  // namespace

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

Error system_error(std::string_view what, Code code, std::string hint) {
  // A shortage of memory or descriptors is temporary, and is no fault of the input.
  if (errno == EMFILE || errno == ENFILE || errno == ENOMEM) code = Code::kUnavailable;
  return {code, fmt::format("{}: {}", what, std::generic_category().message(errno)), std::move(hint)};
}

std::size_t read_some(int fd, std::string_view name, std::span<char> block) {
  for (;;) {
    if (const ssize_t size = read(fd, block.data(), block.size()); size >= 0)
      return static_cast<std::size_t>(size);
    if (!can_retry(fd, POLLIN)) throw system_error(fmt::format("cannot read {}", name), Code::kInvalid);
  }
}

std::string read_all(int fd, std::string_view name, std::size_t limit) {
  std::string bytes;
  std::array<char, 16 * 1024> block;
  while (const std::size_t size = read_some(fd, name, block)) {
    bytes.append(block.data(), size);
    if (bytes.size() > limit) {
      throw Error(Code::kInvalid, fmt::format("{} is larger than the limit of {} bytes", name, limit));
    }
  }
  return bytes;
}

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file) return read_all(file.get(), path, limit);
  if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
  throw system_error("cannot read " + path, Code::kInvalid);
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = write(fd, bytes.data(), bytes.size());
    if (size < 0 && !can_retry(fd, POLLOUT)) return false;
    if (size > 0) bytes.remove_prefix(static_cast<std::size_t>(size));
  }
  return true;
}

void replace_file(const std::string& path, std::string_view bytes, Durability durability) {
  // A dot file, so that whatever watches the folder passes over it.
  std::string draft = parent_of(path) + "/.draft-XXXXXX";
  const Fd file(mkostemp(draft.data(), O_CLOEXEC));
  const bool synced = durability == Durability::kSynced;
  if (!file || !write_all(file.get(), bytes) || (synced && fsync(file.get()) != 0) ||
      rename(draft.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    if (file) unlink(draft.c_str());
    errno = cause;
    throw system_error("cannot write " + path);
  }
  if (synced) sync_directory(parent_of(path));
}

void sync_directory(const std::string& path) {
  const Fd directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory || fsync(directory.get()) != 0) throw system_error("cannot sync " + path);
}

void make_private_directory(const std::string& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) return;
  const std::string parent = parent_of(path);
  if (parent != path) make_private_directory(parent);
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) throw system_error("cannot create " + path);
  if (std::error_code ignored; !std::filesystem::is_directory(path, ignored)) {
    throw Error(Code::kUnavailable, path + " is not a folder",
                "Name a folder, or a path that is still free.");
  }
  sync_directory(parent);
}

}  // namespace donelog
