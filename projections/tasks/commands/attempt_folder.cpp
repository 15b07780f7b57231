#include "projections/tasks/commands/attempt_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "engine/base/file.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/process/forwarder.h"

namespace donelog {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFolder = "attempts";
constexpr std::string_view kLog = "log";
constexpr std::string_view kLogBefore = "log.before";
constexpr std::string_view kMasks = "masks";
constexpr std::string_view kBeat = "beat";
constexpr std::size_t kMaxMasksBytes = 1024 * 1024;
constexpr std::size_t kMarkedBytes = 1024;
// More than is recorded, since the owner masks it again, with the secrets that `finish` knows.
constexpr std::size_t kKeptBytes = 16 * 1024;
constexpr std::size_t kLongestSecretBytes = 4 * 1024;

bool append(const std::string& path, const std::string& lines) {
  if (lines.empty()) return true;
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  return file && write_all(file.get(), lines);
}

// Empty unless it is a plain file. Opening a device or a named pipe could do harm, or wait for ever.
std::string tail_of(const std::string& path, std::size_t bytes) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  std::string tail(std::min(bytes, static_cast<std::size_t>(status.st_size)), '\0');
  const ssize_t size = pread(file.get(), tail.data(), tail.size(), status.st_size - std::ssize(tail));
  tail.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  return tail;
}

// Where a plain file ends, when it was written, and enough of its end to know it again.
struct FileEnd {
  std::uint64_t size = 0;
  std::string modified;
  std::string last_bytes;
};

FileEnd end_of(const std::string& path, std::size_t bytes) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) return {};
  return {static_cast<std::uint64_t>(file.st_size),
          fmt::format("{}.{}", file.st_mtim.tv_sec, file.st_mtim.tv_nsec), tail_of(path, bytes)};
}

// A hash, since the bytes may hold a secret.
std::string mark_of(std::string_view text) {
  return std::to_string(
      std::hash<std::string_view>{}(text.substr(text.size() - std::min(text.size(), kMarkedBytes))));
}

// The end of a log, less what it held when `before` was noted. One that was written anew loses nothing.
std::string new_text_of(const std::string& log, std::string_view before) {
  FileEnd now = end_of(log, AttemptFolder::kTailBytes);
  const auto noted = split(before, ' ');
  if (noted.size() != 3) return std::move(now.last_bytes);
  const std::uint64_t added = now.size - parse_number(noted[0]).value_or(0);
  if (added > now.last_bytes.size() || (added == 0 && now.modified != noted[1]))
    return std::move(now.last_bytes);
  const std::size_t old = now.last_bytes.size() - added;
  return now.last_bytes.substr(mark_of(std::string_view(now.last_bytes).substr(0, old)) == noted[2] ? old
                                                                                                    : 0);
}

// The last `most` bytes of `text`, masked. If it fills `window`, it may begin within a secret, which then
// cannot be recognised, so its start is never part of the result.
std::string masked_end(std::string_view text, std::size_t window, const Secrets& secrets, std::size_t most) {
  const std::string masked = secrets.mask(text);
  const std::size_t unsafe = text.size() < window ? 0 : std::min(masked.size(), kLongestSecretBytes);
  std::size_t start = std::max(unsafe, masked.size() - std::min(masked.size(), most));
  // Not within a character.
  for (int i = 0; i < 3 && start > 0 && start < masked.size() && (masked[start] & 0xC0) == 0x80; ++i) ++start;
  return masked.substr(start);
}

}  // namespace

AttemptFolder::AttemptFolder(const std::string& store, const std::string& task, Attempt attempt)
    : path_(fmt::format("{}/{}/{}@{}", store, kFolder, task, number(attempt))) {}

std::vector<std::pair<std::string, Attempt>> AttemptFolder::list(const std::string& store) {
  std::vector<std::pair<std::string, Attempt>> found;
  std::error_code error;
  for (fs::directory_iterator entry(fs::path(store) / kFolder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    const auto parts = split(name, '@');
    const auto attempt = parse_number(parts.back());
    if (parts.size() == 2 && attempt)
      found.emplace_back(parts[0], Attempt{static_cast<std::uint32_t>(*attempt)});
  }
  return found;
}

std::string AttemptFolder::path_of(std::string_view name) const {
  return fmt::format("{}/{}", path_, name);
}

void AttemptFolder::create(const std::string& masks, const std::string& log) const {
  mkdir(fs::path(path_).parent_path().c_str(), 0700);
  mkdir(path_.c_str(), 0700);
  // A log is not read unless its secrets can be masked.
  if (append(path_of(kMasks), masks) && !log.empty())
    std::ignore = symlink(log.c_str(), path_of(kLog).c_str());
}

void AttemptFolder::pass_over_old_log() const {
  const FileEnd end = end_of(path_of(kLog), kMarkedBytes);
  if (end.size > 0)
    append(path_of(kLogBefore), fmt::format("{} {} {}", end.size, end.modified, mark_of(end.last_bytes)));
}

void AttemptFolder::add_masks(const std::string& masks) const {
  if (masks.empty() || access(path_.c_str(), F_OK) != 0) return;
  if (tail_of(path_of(kMasks), kMaxMasksBytes).find(masks) == std::string::npos &&
      !append(path_of(kMasks), masks))
    remove();
}

void AttemptFolder::remove() const {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

bool AttemptFolder::remove_output() const {
  for (const std::string_view stream : kStreams) unlink(path_of(stream).c_str());
  struct stat link{};
  return lstat(path_of(kLog).c_str(), &link) == 0;
}

std::string AttemptFolder::flush_pipe(std::string_view stream) const {
  return path_of(stream) + ".flush";
}

void AttemptFolder::keep(std::string_view stream, std::string_view printed, const Secrets& secrets) const {
  try {
    replace_file(path_of(stream), masked_end(printed, kTailBytes, secrets, kKeptBytes), Durability::kLazy);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the disk is full, or the attempt is over.
  }
}

bool AttemptFolder::is_written() const {
  return std::ranges::any_of(kStreams,
                             [&](std::string_view stream) { return is_forwarding(flush_pipe(stream)); });
}

void AttemptFolder::flush() const {
  const auto deadline = std::chrono::steady_clock::now() + 1s;
  for (const std::string_view stream : kStreams)
    flush_forwarder(flush_pipe(stream), [&] { return std::chrono::steady_clock::now() < deadline; });
}

std::optional<LastOutput> AttemptFolder::last_output(Secrets secrets) const {
  if (access(path_.c_str(), F_OK) != 0) return std::nullopt;
  secrets.add_hashes(tail_of(path_of(kMasks), kMaxMasksBytes));
  const auto recorded = [&](std::string_view text, std::size_t window) {
    return repair_utf8(masked_end(text, window, secrets, kRecordedBytes));
  };
  LastOutput output{
      recorded(tail_of(path_of(kStreams[0]), kKeptBytes), kKeptBytes),
      recorded(tail_of(path_of(kStreams[1]), kKeptBytes), kKeptBytes),
      recorded(new_text_of(path_of(kLog), tail_of(path_of(kLogBefore), kMarkedBytes)), kTailBytes)};
  if (output.stdout.empty() && output.stderr.empty() && output.log.empty()) return std::nullopt;
  return output;
}

void AttemptFolder::note_sign_of_life(Time now) const {
  create();
  const Fd file(open(path_of(kBeat).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  const timespec time{now.time_since_epoch() / 1s, now.time_since_epoch() % 1s / 1ns};
  const std::array times{time, time};
  futimens(file.get(), times.data());
}

std::optional<Time> AttemptFolder::last_sign_of_life(Time limit) const {
  std::optional<Time> last;
  for (const std::string_view name : {kStreams[0], kStreams[1], kLog, kBeat}) {
    struct stat file{};
    if (stat(path_of(name).c_str(), &file) != 0) continue;
    const Time time(std::chrono::seconds(file.st_mtim.tv_sec) + Duration(file.st_mtim.tv_nsec / 1000));
    if (time <= limit) last = std::max(last.value_or(time), time);
  }
  return last;
}

}  // namespace donelog
