#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include <fmt/core.h>

#include "cli/client/doctor/checks.h"
#include "cli/client/render/progress.h"
#include "cli/protocol/long_work.h"
#include "cli/protocol/proof_routes.h"
#include "engine/base/text.h"
#include "engine/client/owner_discovery.h"
#include "engine/log/log.h"
#include "engine/process/detach.h"
#include "engine/proof/store_key.h"
#include "engine/store/options.h"
#include "projections/care/findings.h"
#include "projections/secrets/keys.h"
#include "projections/wakes/holdups/holdups.h"
#include "projections/wakes/runner/enable_file.h"

namespace donelog::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kMiB = 1024 * 1024;
constexpr std::uint64_t kLeastFreeBytes = 256 * kMiB;
constexpr std::uint64_t kLeastFreeFiles = 100;

// What holds the log or a secret, and what says whether and how to send.
constexpr auto kPrivate = std::to_array<std::string_view>(
    {"db", "head", "unrecorded", kSigningKeyFile, kKeyHashesFile, "owner.lock", "start.lock"});
constexpr auto kTrusted = std::to_array<std::string_view>({kSettingsFile, kEnableFile});

std::optional<struct stat> status_of(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 ? std::optional(file) : std::nullopt;
}

// The store's folder, or what it would be made in.
std::string nearest_to(const std::string& store) {
  fs::path path = store;
  while (!status_of(path) && path.has_relative_path()) path = path.parent_path();
  return path;
}

// The store's own files. Its folder may hold others.
std::vector<std::string> files_of(const std::string& store) {
  std::vector<std::string> paths{store};
  for (const std::string_view name : kPrivate) {
    std::error_code failure;
    for (fs::directory_iterator entry(paths.emplace_back(fs::path(store) / name), failure), end;
         !failure && entry != end; entry.increment(failure)) {
      paths.push_back(entry->path());
    }
  }
  return paths;
}

// Returns whether all of the store's files are this user's to use.
bool check_rights(Checkup& checkup, bool is_backup) {
  const std::string store = inert_word(checkup.store());
  for (const std::string& path : files_of(checkup.store())) {
    const auto file = status_of(path);
    if (!file) continue;
    const mode_t needed = S_IRUSR | (is_backup ? 0U : S_IWUSR) | (S_ISDIR(file->st_mode) ? S_IXUSR : 0U);
    if (file->st_uid != geteuid()) {
      checkup.fail(
          "permissions", fmt::format("{} belongs to user {}.", path, file->st_uid), "Take it back",
          fmt::format("{}chown -R {} {}", geteuid() == 0 ? "" : "sudo ", geteuid(), inert_word(path)));
      return false;
    }
    if ((file->st_mode & needed) != needed) {
      checkup.fail("permissions", fmt::format("You may not read or write {}.", path), "Allow it",
                   "chmod -R u+rwX " + store);
      return false;
    }
  }
  return true;
}

void check_privacy(Checkup& checkup, const struct stat& folder) {
  constexpr mode_t kOthersWrite = S_IWGRP | S_IWOTH;
  std::vector<std::string> open;
  const auto look = [&](std::string_view name, mode_t forbidden) {
    const std::string path = fs::path(checkup.store()) / name;
    const auto file = status_of(path);
    if (file && (file->st_mode & forbidden) != 0) open.push_back(inert_word(path));
  };
  if ((folder.st_mode & kOthersWrite) != 0) {
    open.push_back(inert_word(checkup.store()));
  } else if ((folder.st_mode & (S_IXGRP | S_IXOTH)) != 0) {
    for (const std::string_view name : kPrivate) look(name, S_IRWXG | S_IRWXO);
    for (const std::string_view name : kTrusted) look(name, kOthersWrite);
  }
  if (open.empty()) return checkup.pass("permissions", "The store is yours alone.");
  // Never advise making a shared folder such as /tmp private, which would break other programs.
  if ((folder.st_mode & S_ISVTX) != 0) {
    return checkup.fail("permissions", checkup.store() + " is a folder for all users.",
                        "Give the store one of its own",
                        "export DONELOG_STORE=" + inert_word(checkup.store() + "/donelog"));
  }
  checkup.fail("permissions", "Other users can read the log, or choose the sender.", "Shut them out",
               "chmod go= " + join(open, " "));
}

// Returns false if the store is another user's. An owner that we started would leave files that they cannot
// use.
bool check_permissions(Checkup& checkup, bool is_backup) {
  const std::string nearest = nearest_to(checkup.store());
  const struct stat folder = status_of(nearest).value();
  const bool is_there = fs::path(nearest) == checkup.store();
  if (!S_ISDIR(folder.st_mode) || (!is_there && access(nearest.c_str(), W_OK | X_OK) != 0)) {
    checkup.fail("permissions", nearest + " is not a folder that you may write to.", "Choose another place",
                 "export DONELOG_STORE=~/.local/share/donelog");
  } else if (!is_there) {
    checkup.pass("permissions", "The store's folder can be made.");
  } else if (folder.st_uid != geteuid() && store_exists(checkup.store())) {
    checkup.fail("permissions", fmt::format("The store belongs to user {}.", folder.st_uid),
                 "Check it as that user",
                 fmt::format("sudo -u '#{}' {}", folder.st_uid, checkup.command({"doctor"})));
    return false;
  } else if ((folder.st_mode & S_ISVTX) != 0 || check_rights(checkup, is_backup)) {
    check_privacy(checkup, folder);
  }
  return true;
}

std::string mount_point_of(fs::path path) {
  std::error_code ignored;
  path = fs::weakly_canonical(path, ignored);
  const auto device = [](const fs::path& each) { return status_of(each) ? status_of(each)->st_dev : 0; };
  while (path.has_relative_path() && device(path.parent_path()) == device(path)) path = path.parent_path();
  return path;
}

void check_space(Checkup& checkup) {
  const std::string nearest = nearest_to(checkup.store());
  const std::string mount = inert_word(mount_point_of(nearest));
  struct statvfs disk{};
  if (statvfs(nearest.c_str(), &disk) != 0) {
    return checkup.fail("space", sentence(system_error("cannot measure the store's disk").what()),
                        "Look at it", "df -h " + mount);
  }
  const std::uint64_t free = disk.f_bavail * disk.f_frsize;
  const std::string left = fmt::format("The store's disk has {} MiB free.", free / kMiB);
  if ((disk.f_flag & ST_RDONLY) != 0) {
    checkup.fail("space", "The store's disk is read-only.",
                 "See in dmesg whether it has failed. If not, remount it",
                 "sudo mount -o remount,rw " + mount);
  } else if (free < kLeastFreeBytes) {
    checkup.fail("space", left,
                 "Remove something large, but none of the store's files. Writes then resume unaided",
                 fmt::format("du -ahx {} | sort -h | tail", mount));
  } else if (disk.f_files > 0 && disk.f_favail < kLeastFreeFiles) {
    checkup.fail("space",
                 fmt::format("The store's disk has room for {}.", counted(disk.f_favail, "more file")),
                 "Remove many small files, but none of the store's",
                 fmt::format("du --inodes -x {} | sort -n | tail", mount));
  } else {
    checkup.pass("space", left);
  }
}

// The new store is built beside the old, and takes its place only when it is whole.
std::string salvage_command(const Checkup& checkup) {
  std::error_code ignored;
  const std::string store = fs::weakly_canonical(checkup.store(), ignored);
  const std::string tag = random_hex(2);
  const std::string fresh = fmt::format("{}.salvaged-{}", store, tag);
  return fmt::format("{} && {} && mv -T {} {} && mv -T {} {}", checkup.command({"stop"}),
                     command_line({"restore", store, "--salvage"}, fresh), inert_word(store),
                     inert_word(fmt::format("{}.damaged-{}", store, tag)), inert_word(fresh),
                     inert_word(store));
}

void report_damage(Checkup& checkup, const Error& error) {
  if (error.remedy() == Remedy::kUpgrade) {
    checkup.fail("store", sentence(error.what()),
                 "A newer donelog wrote it. Install that version, and see that it is in use",
                 "donelog --version");
  } else if (error.remedy() == Remedy::kFindArchive) {
    checkup.fail("store", sentence(error.what()),
                 "The store itself is whole. Put a good copy of that file in its place, or move it away, "
                 "then check again",
                 checkup.command({"verify"}));
  } else if (error.remedy() == Remedy::kRebuild) {
    checkup.fail("store", sentence(error.what()), "The records are whole, so derive the rest from them again",
                 checkup.command({"rebuild"}));
  } else {
    checkup.fail("store", sentence(error.what()),
                 "Unless you restore a backup, save what still verifies and keep the damaged store beside it",
                 salvage_command(checkup));
  }
}

std::optional<pid_t> listener_of(const std::string& store) {
  try {
    const Fd socket = connect_to_owner(store);
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid > 0) return peer.pid;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is not ours to end.
  }
  return std::nullopt;
}

void report_outage(Checkup& checkup, const Error& error, bool has_answered) {
  const std::string message = sentence(error.what());
  if (checkup.failures() > 0)
    return checkup.fail("store", message, "Mend what is listed above, then check again",
                        checkup.command({"doctor"}));
  if (const auto pid = has_answered ? std::nullopt : listener_of(checkup.store())) {
    return checkup.fail("store", message,
                        "If it is stuck, it is safe to end it, and the next command starts another",
                        fmt::format("kill -9 {}", *pid));
  }
  try {
    const std::string owner = inert_word(sibling_program("donelogd"));
    checkup.fail(
        "store", message, "See what the owner says in the foreground",
        fmt::format("{}{} --store {} --idle 1s", has_answered ? checkup.command({"stop"}) + "; " : "", owner,
                    inert_word(checkup.store())));
  } catch (const Error&) {
    std::error_code ignored;
    const fs::path folder = fs::read_symlink("/proc/self/exe", ignored).parent_path();
    checkup.fail("store", message, "The two programs belong side by side. From donelog's source folder",
                 "install build/bin/donelogd " + inert_word(folder.string()));
  }
}

StoreState check_health(Checkup& checkup, bool is_backup) {
  Invocation& call = checkup.call();
  bool has_answered = false;
  try {
    Log& log = call.log(IfMissing::kRefuse);
    const std::uint64_t records = number(log.head());
    has_answered = true;
    if (!is_backup) log.await_writable();
    if (!call.is_on("quick")) {
      StageBars bars(call.out(), "records");
      await_long_work(call.owner(IfMissing::kRefuse), kVerifyRoute, {}, std::ref(bars));
    }
    // A whole check has just gone over the same tables.
    if (const std::string damage = read_findings(checkup.store()).damage;
        !damage.empty() && call.is_on("quick"))
      throw Error(Code::kDamaged, damage, Remedy::kSalvage);
    checkup.pass("store",
                 fmt::format("{} {} {}{}.", checkup.store(), is_backup ? "is a backup of" : "holds",
                             counted(records, "record"), call.is_on("quick") ? "" : ", all verified"));
  } catch (const Error& error) {
    if (error.code() == Code::kDamaged) {
      report_damage(checkup, error);
      return StoreState::kDamaged;
    }
    report_outage(checkup, error, has_answered);
    if (!has_answered) return StoreState::kOutOfReach;
  }
  return is_backup ? StoreState::kBackup : StoreState::kOpen;
}

}  // namespace

StoreState check_store(Checkup& checkup) {
  const bool is_backup = status_of(fs::path(checkup.store()) / kBackupMark).has_value();
  if (!check_permissions(checkup, is_backup)) return StoreState::kForeign;
  if (!is_backup) check_space(checkup);
  if (store_exists(checkup.store())) return check_health(checkup, is_backup);
  checkup.fail(
      "store", fmt::format("There is no store at {}.", checkup.store()),
      "If yours is elsewhere, set DONELOG_STORE. Otherwise the first finish creates it, as does this",
      checkup.command({"import", "/dev/null"}));
  return StoreState::kAbsent;
}

}  // namespace donelog::cli
