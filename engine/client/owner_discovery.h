#pragma once

// How clients and an owner meet: the files in the store that they share, and the words that they exchange.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/file.h"
#include "engine/process/lock.h"

namespace donelog {

// The client's version. An older owner answers 503 and leaves, so that the client can start its own.
inline constexpr std::string_view kVersionField = "donelog-version";
// On a read: the position through which it looks.
inline constexpr std::string_view kThroughField = "donelog-through";

// What a started owner tells its starter once it serves. Failing that, it writes an error as JSON.
inline constexpr std::string_view kReadyLine = "ready\n";
inline constexpr const char* kIdleVariable = "DONELOG_IDLE";

inline constexpr const char* kSocketName = "/donelog.sock";
inline constexpr const char* kOwnerLockName = "/owner.lock";
inline constexpr const char* kStartLockName = "/start.lock";

inline std::string socket_path(const std::string& directory) {
  return directory + kSocketName;
}

inline std::string owner_lock_path(const std::string& directory) {
  return directory + kOwnerLockName;
}

// A read-only disk, or one that is out of inodes, cannot hold a new lock or socket. Those then go in the
// store's fallback folder, a folder in memory that is this user's alone. This returns the fallback folder if
// it exists.
std::optional<std::string> find_fallback_folder(const std::string& directory);
// Creates it if it is missing. Nothing if that cannot be done safely.
std::optional<std::string> make_fallback_folder(const std::string& directory);
// Creates the folder that holds all of this user's fallback folders. Nothing if that cannot be done safely.
std::optional<std::string> make_fallback_root();

// Whether the store's own folder has room for a lock or a socket.
bool takes_new_files(const std::string& directory);
// Calls `make` with the store's folder and, if that throws, with its fallback folder. Throws the first error
// if both fail.
void in_store_or_fallback(const std::string& directory,
                          const std::function<void(const std::string& folder)>& make);
// Takes the lock of that name, wherever it can be made. Nothing if it is held.
std::optional<FileLock> try_lock_in(const std::string& directory, const char* name,
                                    std::string* path = nullptr);

// No descriptor if no owner listens. Throws kUnavailable if the listener is neither this user's nor that of
// the folder's owner. `folder` is told where the socket is.
Fd connect_to_owner(const std::string& directory, std::string* folder = nullptr);

// A follower may be between two requests when the owner is stopped, and must still learn of it. So each stop
// changes the time of the owner's lock file, which needs no room on the disk.
void mark_stop(const std::string& directory);
// That time, in nanoseconds. Nothing if the store has never had an owner, or is gone.
std::optional<std::int64_t> stop_mark(const std::string& directory);

}  // namespace donelog
