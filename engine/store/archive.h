#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/log/local_log.h"
#include "engine/proof/redaction.h"
#include "engine/store/archive_file.h"
#include "engine/store/stored_state.h"

namespace rocksdb {
class Env;
}

namespace donelog::store {

// What was kept of a redacted remnant's record.
Erasure erasure_in(const Record& remnant);

// Finds the records of remnants. It keeps one file in memory, and touches no store.
class ArchiveReader {
 public:
  ArchiveReader(rocksdb::Env& env, std::vector<std::string> folders)
      : env_(env), folders_(std::move(folders)) {}

  // The line that the named file has for `record`, if any, until the next call. Throws as `stored_line` does.
  std::optional<std::string_view> find(std::string_view name, const Record& record);
  // The line as the archive has it, until the next call, or nothing if its file is in none of the folders.
  // Throws kDamaged if the file lacks it, and kUnavailable if that cannot be read.
  std::optional<std::string_view> stored_line(const Record& remnant);
  // The line as readers get it: a stub if and only if the store has redacted it. Throws kNotFound too.
  std::string line(const Record& remnant);
  // The file that was last found, with these in the place of some of its lines.
  std::string with_lines(const std::map<Position, std::string>& lines) {
    return file_.value().with_lines(lines);
  }

  Error damage(std::string_view what) const;

 private:
  void open(std::string_view name);

  rocksdb::Env& env_;
  std::vector<std::string> folders_;
  std::string name_;
  std::string path_;
  std::optional<ArchiveFile> file_;
};

// The folders that a store has archived to. A file is written or changed as a draft, which counts once the
// log has the event that it is named for. Any thread may read, and one at a time may write.
class Archive {
 public:
  Archive(LocalLog& log, Gate& gate, rocksdb::Env& env) : log_(log), state_(gate), env_(env) {}

  // The latest to be used comes first.
  std::vector<std::string> folders();
  ArchiveReader reader() { return {env_, folders()}; }

  // Writes a draft, syncs it and reads it back. Throws kUnavailable.
  void draft(const std::string& folder, const std::string& name, const std::string& event_id,
             const std::string& bytes);
  // The folders that have the file itself. To replace a link would leave the old bytes where it points.
  std::vector<std::string> folders_with(std::string_view name);
  // A draft in each of those.
  void draft_changed(const std::string& name, const std::string& event_id, const std::string& bytes);
  // Puts in place each draft whose event is in the log, and removes the others that this store made. The
  // outcome of each append must be known.
  void settle();

 private:
  LocalLog& log_;
  StoredState state_;
  rocksdb::Env& env_;
  std::mutex mutex_;
  std::vector<std::string> folders_;
  Position seen_{};
};

}  // namespace donelog::store
