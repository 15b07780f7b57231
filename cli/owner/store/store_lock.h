#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cli/protocol/confinement.h"
#include "engine/base/file.h"
#include "engine/process/lock.h"

namespace donelog {

// The client that started an owner.
struct Starter {
  Confinement confinement;
  bool replaces = false;  // It has found an owner that is more confined, which is to leave.
};

// The right to a store's directory: its lock, and then its socket.
//
// A process that can only read the store listens in its fallback folder, which a private /dev/shm hides from
// others. So it shares the lock with others like it, and gives way to any process that can write.
class StoreLock {
 public:
  // Creates the directory if need be, makes it private and takes the lock, after a short wait for an owner
  // that is leaving. Throws kConflict if another owner holds it, and kInvalid if anyone may write to it.
  explicit StoreLock(const std::string& directory, std::optional<Starter> starter = {});
  // Removes the socket, if it is still ours.
  ~StoreLock();

  // Absolute, and through no symbolic link.
  const std::string& directory() const { return directory_; }

  // Whether the store must be opened only to be read, since others may have it open too.
  bool is_read_only() const { return is_read_only_; }

  // Replaces any old socket with a listening one. Call it once the store is open.
  Fd listen();
  const std::string& socket() const { return socket_; }

  // Tells callers how this process is confined, if that has changed. A write that fails is passed over.
  void publish_confinement();
  // Whether a process that would serve the store better waits for the lock, or could now take its place.
  bool must_give_way() const;

  // Whether the lock, the socket and the store are still the ones at their paths.
  bool is_intact() const;
  // Readable when any of these may have changed, until `is_intact` is called. Negative if the kernel has no
  // watch left.
  int fd() const { return watch_.get(); }

 private:
  using Identity = std::pair<dev_t, ino_t>;
  std::vector<Identity> identities() const;

  void take_lock();
  bool try_lock_to_read();

  std::string directory_;
  std::optional<Starter> starter_;
  bool is_read_only_;
  bool reports_hidden_key_;
  std::optional<std::int64_t> stop_mark_;
  std::string lock_path_;
  std::optional<FileLock> lock_;
  std::optional<FileLock> share_;  // Of the store's lock, where `lock_` is the fallback folder's.
  std::string folder_;             // Of the socket.
  std::string socket_;
  std::optional<std::string> published_;
  std::chrono::steady_clock::time_point next_try_;  // At publishing.
  Fd watch_;
  std::vector<Identity> identities_;
};

}  // namespace donelog
