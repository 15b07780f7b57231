#include "projections/markers/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include <fmt/core.h>

#include "engine/base/on_exit.h"
#include "engine/base/text.h"
#include "engine/proof/hash.h"

namespace donelog {
namespace {

constexpr std::size_t kCutBytes = 64 * 1024;
constexpr std::int64_t kLastSecond = 253'402'214'400;  // In 9999, the last year that RFC 3339 can spell.

Time time_of(const timespec& time) {
  return Time(std::chrono::seconds(std::clamp<std::int64_t>(time.tv_sec, 0, kLastSecond)) +
              Duration(time.tv_nsec / 1000));
}

std::uint64_t stamp_of(const struct stat& file) {
  const std::array<std::int64_t, 6> facts{static_cast<std::int64_t>(file.st_ino),
                                          file.st_size,
                                          file.st_mtim.tv_sec,
                                          file.st_mtim.tv_nsec,
                                          file.st_ctim.tv_sec,
                                          file.st_ctim.tv_nsec};
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(facts.data()), sizeof facts});
}

// Of what a link leads to, or else of the link.
bool inspect(int directory, const char* name, struct stat& file) {
  return fstatat(directory, name, &file, 0) == 0 || fstatat(directory, name, &file, AT_SYMLINK_NOFOLLOW) == 0;
}

std::string_view base_of(std::string_view name) {
  return name.substr(name.find('/') + 1);
}

std::optional<Entry> entry_at(const Folder& folder, std::string name, int directory, const char* path) {
  struct stat file{};
  if (folder.ignores(name) || !inspect(directory, path, file)) return std::nullopt;
  const Meaning meaning = folder.suffixes.meaning_of(base_of(name));
  return Entry{std::move(name), meaning, time_of(file.st_mtim), stamp_of(file)};
}

bool list_in(const Folder& folder, const std::string& path, const std::string& prefix,
             const std::function<void(Entry)>& visit) {
  DIR* const directory = opendir(path.c_str());
  if (directory == nullptr) return false;
  const OnExit close([&] { closedir(directory); });
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream.
  while (const dirent* found = readdir(directory)) {
    if (auto entry = entry_at(folder, prefix + found->d_name, dirfd(directory), found->d_name)) {
      visit(std::move(*entry));
    }
  }
  return true;
}

// Fills in the bytes of the regular file that `file` describes. Returns false, with errno set, if it cannot.
bool read_bytes(const std::string& path, const struct stat& file, FileSnapshot& contents) {
  const Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!fd) return false;
  const auto size = static_cast<std::size_t>(file.st_size);
  contents.is_cut = size > kMaxFileBytes;
  std::string bytes(contents.is_cut ? kCutBytes : size, '\0');
  const ssize_t count = pread(fd.get(), bytes.data(), bytes.size(), 0);
  struct stat after{};
  if (count < 0 || fstat(fd.get(), &after) != 0) return false;
  bytes.resize(static_cast<std::size_t>(count));
  contents.bytes = std::move(bytes);
  contents.is_moving = stamp_of(after) != stamp_of(file);
  return true;
}

}  // namespace

std::string_view Entry::task() const {
  return base_of(name).substr(0, meaning.task_size);
}

void Folder::list(const std::function<void(Entry)>& visit) const {
  if (!list_in(*this, path, "", visit)) {
    throw system_error("cannot list " + path, Code::kNotFound,
                       "Name the folder that holds the marker files.");
  }
  if (!list_in(*this, processed, std::string(kProcessedName) + '/', visit) && errno != ENOENT &&
      errno != ENOTDIR) {
    throw system_error("cannot list " + processed, Code::kNotFound);
  }
}

std::optional<Entry> Folder::find(std::string name) const {
  const std::string file = path_of(name);
  return entry_at(*this, std::move(name), AT_FDCWD, file.c_str());
}

bool Folder::ignores(const std::string& name) const {
  const std::string file = path_of(name);
  return file == ledger || file == processed || suffixes.meaning_of(base_of(name)).role == FileRole::kIgnored;
}

std::string Folder::path_of(std::string_view name) const {
  const std::string_view base = base_of(name);
  return fmt::format("{}/{}", base.size() == name.size() ? path : processed, base);
}

std::optional<FileSnapshot> read_contents(const std::string& path) {
  struct stat file{};
  if (!inspect(AT_FDCWD, path.c_str(), file)) return std::nullopt;
  FileSnapshot contents{.modified = time_of(file.st_mtim), .changed = time_of(file.st_ctim)};
  if (!S_ISREG(file.st_mode)) {
    contents.fault = S_ISLNK(file.st_mode) ? "it is a link to nothing" : "it is not a regular file";
  } else if (!read_bytes(path, file, contents)) {
    if (errno == ENOENT) return std::nullopt;
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM) throw system_error("cannot read " + path);
    contents.fault = system_error("it cannot be read").what();
  }
  contents.sha256 = to_hex(bytes_of(sha256({contents.bytes})));
  return contents;
}

std::string tag_of(const std::string& directory) {
  std::array<char, PATH_MAX> real{};
  const Hash hash =
      sha256({realpath(directory.c_str(), real.data()) != nullptr ? real.data() : directory.c_str()});
  return to_hex(bytes_of(hash).substr(0, 8));
}

std::string memo_path(const std::string& store, std::string_view kind, const std::string& folder) {
  return fmt::format("{}/pickup.{}-{}", store, kind, tag_of(folder));
}

}  // namespace donelog
