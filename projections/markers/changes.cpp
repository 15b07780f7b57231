#include "projections/markers/changes.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

namespace donelog {
namespace {

constexpr std::uint32_t kFolderEvents =
    IN_CREATE | IN_CLOSE_WRITE | IN_MOVED_TO | IN_ATTRIB | IN_MOVE_SELF | IN_ONLYDIR;
// Nothing reports that a missing folder or ledger is back, or that a path leads to another one now.
constexpr Duration kAttachPeriod = 1s;
// Past this a scan is as cheap, and needs no list.
constexpr std::size_t kMostNames = 16 * 1024;

}  // namespace

ChangeListener::ChangeListener(const Folder& folder)
    : folder_(folder),
      notices_(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)),
      interrupt_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

FolderChanges ChangeListener::take() {
  attach();
  drain();
  return std::exchange(changes_, {});
}

void ChangeListener::await(Duration timeout, const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [&] { eventfd_write(interrupt_.get(), 1); });
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!changes_.any() && !stop.stop_requested()) {
    const auto left = std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now());
    if (left <= 0s) return;
    const auto pause = std::chrono::ceil<std::chrono::milliseconds>(std::min(left, kAttachPeriod));
    std::array<pollfd, 2> wanted{{{notices_.get(), POLLIN, 0}, {interrupt_.get(), POLLIN, 0}}};
    poll(wanted.data(), wanted.size(), static_cast<int>(pause.count()));
    eventfd_t ignored = 0;
    eventfd_read(interrupt_.get(), &ignored);
    attach();
    drain();
  }
}

// To watch what is watched already changes nothing, and gives the same number.
void ChangeListener::attach() {
  const std::array before{folder_watch_, processed_watch_, ledger_watch_};
  const auto watch = [&](const std::string& path, std::uint32_t events) {
    return inotify_add_watch(notices_.get(), path.c_str(), events | IN_MASK_ADD);
  };
  folder_watch_ = watch(folder_.path, kFolderEvents);
  is_deaf_ = folder_watch_ < 0 && errno != ENOENT;
  processed_watch_ = watch(folder_.processed, kFolderEvents);
  ledger_watch_ = watch(folder_.ledger, IN_MODIFY);

  const std::array after{folder_watch_, processed_watch_, ledger_watch_};
  for (const int old : before) {
    if (old >= 0 && std::ranges::find(after, old) == after.end()) inotify_rm_watch(notices_.get(), old);
  }
  if (before[0] != folder_watch_ || before[1] != processed_watch_) changes_.everything = true;
  if (before[2] != ledger_watch_) changes_.ledger = true;
}

void ChangeListener::drain() {
  std::array<char, 16 * 1024> block;
  for (ssize_t size = 0; (size = read(notices_.get(), block.data(), block.size())) > 0;) {
    for (std::size_t at = 0; at < static_cast<std::size_t>(size);) {
      inotify_event event{};
      std::memcpy(&event, &block[at], sizeof event);
      at += sizeof event;
      if ((event.mask & IN_Q_OVERFLOW) != 0) {
        changes_.everything = true;
      } else if (event.wd == ledger_watch_) {
        changes_.ledger = true;
      } else if (event.len > 0 && !changes_.everything) {
        note(event.wd, &block[at]);
      }
      at += event.len;
    }
  }
}

void ChangeListener::note(int watch, const std::string& name) {
  if (watch != folder_watch_ && watch != processed_watch_) return;
  std::string entry = watch == folder_watch_ ? name : std::string(kProcessedName) + '/' + name;
  if (!folder_.ignores(entry)) changes_.names.insert(std::move(entry));
  if (changes_.names.size() > kMostNames) changes_ = {.everything = true};
}

}  // namespace donelog
