#pragma once

// What an attempt that runs keeps beside the log, since it changes too often to be recorded.

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "projections/secrets/secrets.h"
#include "projections/tasks/model/fact.h"

namespace donelog {

// Its streams, as the folder names them.
inline constexpr std::array<std::string_view, 2> kStreams{"stdout", "stderr"};

// The folder `attempts/TASK@ATTEMPT` of a store. Nothing in it is durable, and no call throws for a file that
// cannot be read or written: an ending must never wait on its output.
//
//   stdout, stderr   the end of what `run` passed on, masked. Each has a pipe NAME.flush while it is written
//   log              a link to the file that `--log` named
//   log.before       where that file ended when the attempt began
//   masks            hashes of the executor's secrets, by which the owner masks them without knowing them
//   beat             dated by the last beat, or the last output on a terminal
//   agent            what the coding agent under `run` has told its hooks
class AttemptFolder {
 public:
  AttemptFolder(const std::string& store, const std::string& task, Attempt attempt);

  // The tasks and attempts that have one.
  static std::vector<std::pair<std::string, Attempt>> list(const std::string& store);

  // `masks` is `Secrets::hashes`. `log` is an absolute path, or empty.
  void create(const std::string& masks = {}, const std::string& log = {}) const;
  // What the log holds by now is not this attempt's output.
  void pass_over_old_log() const;
  // Does nothing if there is no folder.
  void add_masks(const std::string& masks) const;
  void remove() const;
  // Removes all but the log and the masks. Returns whether there is a log.
  bool remove_output() const;

  std::string flush_pipe(std::string_view stream) const;
  // `printed` is the stream's last kTailBytes, or all of it.
  void keep(std::string_view stream, std::string_view printed, const Secrets& secrets) const;
  static constexpr std::size_t kTailBytes = 32 * 1024;
  // Whether a process is still passing output on.
  bool is_written() const;
  // Waits a moment for all that the executor has printed to be kept.
  void flush() const;
  static constexpr std::size_t kRecordedBytes = 4 * 1024;
  // The last kRecordedBytes of each stream and of the log, masked. Nothing if they are all empty.
  std::optional<LastOutput> last_output(Secrets secrets) const;

  void note_sign_of_life(Time now) const;
  // The latest beat or output that is not dated after `limit`.
  std::optional<Time> last_sign_of_life(Time limit) const;

  std::string path_of(std::string_view name) const;

 private:
  std::string path_;
};

}  // namespace donelog
