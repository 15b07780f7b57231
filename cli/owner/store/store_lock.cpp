#include "cli/owner/store/store_lock.h"

#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <thread>

#include "engine/base/text.h"
#include "engine/client/owner_discovery.h"
#include "engine/http/socket.h"
#include "engine/process/visible_lock.h"
#include "engine/proof/store_key.h"
#include "engine/store/options.h"
#include "projections/care/findings.h"
#include "projections/care/place.h"

namespace donelog {
namespace {

namespace fs = std::filesystem;

constexpr Duration kLockWait = 5s;

constexpr auto kNames =
    std::to_array<std::string_view>({"db", "head", "unrecorded", "spare", kStagingFolder, kBackupMark,
                                     kSigningKeyFile, kVerifierKeyFile, kPlaceFile, kFindingsFile});

// This only removes permissions, so what was made read-only stays so.
void make_private(const fs::path& path) {
  std::error_code ignored;
  fs::permissions(path, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove, ignored);
}

bool belongs_in_a_store(const fs::directory_entry& entry) {
  const std::string name = entry.path().filename().string();
  return std::ranges::count(kNames, name) > 0 || name.starts_with("donelog.") ||
         name.starts_with("pickup.") || name.ends_with(".lock");
}

std::string prepare(const std::string& directory) {
  make_private_directory(directory);
  std::error_code failure;
  const fs::path path = fs::canonical(directory, failure);
  const fs::directory_iterator entries =
      failure ? fs::directory_iterator() : fs::directory_iterator(path, failure);
  if (failure) throw Error(Code::kUnavailable, "cannot open " + directory + ": " + failure.message());
  // A folder that serves others too, such as a project, keeps its mode. Our files in it are private.
  const bool is_shared = (fs::status(path, failure).permissions() & fs::perms::sticky_bit) != fs::perms::none;
  if (!is_shared && std::all_of(begin(entries), end(entries), belongs_in_a_store)) make_private(path);
  // Whoever can add a file can name a sender, or stand in for the owner.
  if ((fs::status(path, failure).permissions() & fs::perms::others_write) != fs::perms::none &&
      access(path.c_str(), W_OK) == 0) {
    throw Error(Code::kInvalid, "every user may write to " + path.string() + ", so it cannot hold a store",
                "Give the store a folder of its own: --store " + shell_word(path.string() + "/donelog"));
  }
  return path.string();
}

bool can_only_read(const std::string& directory) {
  const std::string head = directory + "/head";
  return access(directory.c_str(), W_OK) != 0 && access(head.c_str(), W_OK) != 0 &&
         access(head.c_str(), R_OK) == 0;
}

// A process asks the holders of the store's lock to leave by holding a visible lock on the same file. That
// works across every kind of namespace, and the request ends with the process that made it.
Fd ask_for_lock(const std::string& directory) {
  const std::string path = owner_lock_path(directory);
  Fd request(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!request) throw system_error("cannot open " + path);
  if (!take_visible_lock(request)) return {};
  const Fd closed_to_wake_their_watches(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  return request;
}

bool is_lock_asked_for(const std::string& directory) {
  return has_visible_lock(Fd(open(owner_lock_path(directory).c_str(), O_RDONLY | O_CLOEXEC)));
}

}  // namespace

StoreLock::StoreLock(const std::string& directory, std::optional<Starter> starter)
    : directory_(prepare(directory)),
      starter_(std::move(starter)),
      is_read_only_(can_only_read(directory_)),
      // A key that is hidden from donelogd, but not from its starter, would be hidden from the next owner
      // too.
      reports_hidden_key_(starter_ &&
                          (starter_->confinement.contains(kHiddenKey) || !is_key_hidden(directory_))),
      stop_mark_(stop_mark(directory_)) {
  take_lock();
}

StoreLock::~StoreLock() {
  if (!is_intact()) return;
  unlink(socket_.c_str());
  unlink((folder_ + kConfinementName).c_str());
}

void StoreLock::take_lock() {
  const http::Instant deadline = http::steady_now() + kLockWait;
  for (Fd request;; std::this_thread::sleep_for(2ms)) {
    if (is_read_only_) {
      if (try_lock_to_read()) return;
    } else {
      lock_ = try_lock_in(directory_, kOwnerLockName, &lock_path_);
      if (lock_) return;
      const bool asks = (starter_ && starter_->replaces) || FileLock::try_share(lock_path_);
      if (asks != static_cast<bool>(request)) request = asks ? ask_for_lock(directory_) : Fd();
    }
    if ((!request && connect_to_owner(directory_)) || http::steady_now() > deadline) {
      throw Error(Code::kConflict, "another owner holds the store " + directory_,
                  "End it first: donelog stop --store " + shell_word(directory_));
    }
  }
}

bool StoreLock::try_lock_to_read() {
  const auto fallback = make_fallback_folder(directory_);
  if (!fallback) {
    throw Error(
        Code::kUnavailable,
        "the store " + directory_ + " is read-only here, and /dev/shm cannot hold its socket",
        "Run any donelog command where the store can be written. Its owner then serves this place too.");
  }
  if (is_lock_asked_for(directory_)) return false;
  // A copy of a store may have no lock file.
  auto share = stop_mark_ ? FileLock::try_share(owner_lock_path(directory_)) : std::nullopt;
  if (stop_mark_ && !share) return false;
  lock_path_ = owner_lock_path(*fallback);
  lock_ = FileLock::try_acquire(lock_path_);
  if (lock_) share_ = std::move(share);
  return lock_.has_value();
}

Fd StoreLock::listen() {
  // A store that was copied into a shared folder may have come with looser modes.
  for (const std::string_view name : kNames) make_private(fs::path(directory_) / name);
  watch_ = Fd(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  constexpr std::uint32_t kChanges = IN_DELETE | IN_MOVE | IN_DELETE_SELF | IN_MOVE_SELF | IN_CLOSE_WRITE;
  if (inotify_add_watch(watch_.get(), directory_.c_str(),
                        kChanges | (is_read_only_ ? IN_ATTRIB | IN_CREATE : 0)) < 0)
    watch_ = Fd();
  Fd listener;
  in_store_or_fallback(directory_, [&](const std::string& folder) {
    folder_ = folder;
    socket_ = socket_path(folder);
    unlink(socket_.c_str());
    // Before the socket exists, so that no caller reads an earlier owner's file.
    unlink((folder + kConfinementName).c_str());
    published_.reset();
    next_try_ = {};
    publish_confinement();
    listener = http::listen_at(socket_);
  });
  chmod(socket_.c_str(), 0600);
  identities_ = identities();
  return listener;
}

void StoreLock::publish_confinement() {
  // Whoever runs an owner in the foreground has chosen its limits.
  Confinement confinement = starter_ ? starter_->confinement : Confinement();
  confinement.erase(std::string(kHiddenKey));
  if (reports_hidden_key_ && is_key_hidden(directory_)) confinement.emplace(kHiddenKey, 1);
  std::optional<std::string> text;
  if (!confinement.empty()) text = format_confinement(confinement);
  if (is_read_only_ || (starter_ && !can_write_store(directory_))) text = "";
  if (text == published_ || http::steady_now() < next_try_) return;
  const std::string path = folder_ + kConfinementName;
  try {
    text ? replace_file(path, *text, Durability::kLazy) : void(unlink(path.c_str()));
    published_ = std::move(text);
  } catch (const Error&) {
    next_try_ = http::steady_now() + 1s;  // Its own draft wakes the watch, so a full disk would make it spin.
  }
}

bool StoreLock::must_give_way() const {
  if (!starter_ && !is_read_only_) return false;
  if (is_lock_asked_for(directory_)) return true;
  // In the fallback folder it may be out of reach of `stop`, and of every other caller.
  if (is_read_only_ && stop_mark(directory_) != stop_mark_) return true;
  return folder_ != directory_ && takes_new_files(directory_);
}

bool StoreLock::is_intact() const {
  for (std::array<char, 4096> events; read(watch_.get(), events.data(), events.size()) > 0;) {
  }
  const bool is_whole = std::ranges::find(identities_, Identity()) == identities_.end();
  return is_whole && lock_->is_at(lock_path_) && identities() == identities_;
}

std::vector<StoreLock::Identity> StoreLock::identities() const {
  std::vector<Identity> found;
  for (const std::string& path : {socket_, directory_ + "/db"}) {
    struct stat file{};
    found.push_back(stat(path.c_str(), &file) == 0 ? Identity(file.st_dev, file.st_ino) : Identity());
  }
  return found;
}

}  // namespace donelog
