#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/file.h"
#include "engine/store/tally.h"

namespace rocksdb {
class Env;
class Iterator;
class Status;
class WriteBatch;
}  // namespace rocksdb

namespace donelog::store {

// RocksDB's column families. docs/reference/format.md lists their keys.
enum class Family { kRecords, kIndex, kState };

Error damaged(std::string_view what);
// Throws kDamaged or kUnavailable unless `status` is OK. `doing` completes "cannot …".
void check(const rocksdb::Status& status, std::string_view doing);

// Chunks that are so many records apart are not worth rewriting together.
inline constexpr std::uint64_t kLeapRecords = 8 * 1024;

struct KeyRange {
  Family family{};
  std::string first;
  std::string last = "\xFF";
};

// Steps through a family as it was when this was made. It must not outlive the database.
class Entries {
 public:
  explicit Entries(rocksdb::Iterator* iterator);
  ~Entries();

  // Each returns whether it landed on an entry.
  bool seek(std::string_view key);
  bool seek_before(std::string_view key);
  bool next();

  std::string_view key() const;
  std::string_view value() const;

 private:
  template <class Move>
  bool lands_after(const Move& move);

  std::unique_ptr<rocksdb::Iterator> iterator_;
};

// RocksDB, with the settings that the store's promises rest on.
// Any thread may read and write, but none may while it is being opened.
class Database {
 public:
  Database(std::string path, rocksdb::Env& env);
  ~Database();

  // Changes no file.
  void open_read_only();
  // The same for the records alone, whatever has become of the other families.
  void open_records_only();
  // Recovery rewrites files, so look for damage first. If this throws, the database stays as it was.
  void open_writable(bool create);
  bool is_open() const { return handles_ != nullptr; }

  // What the database holds of the synced writes that were made to it.
  Tally tally() const;
  // How many of them are certain to be on disk. Only for a database that is open for writing.
  std::uint64_t synced_writes() const;
  // Whether a lazy write has been made since it was opened.
  bool has_lazy_writes() const;
  // Reads every block of every table. Throws kDamaged.
  void check_tables() const;
  // The paths of the tables in use, by their numbers, which grow.
  std::map<std::uint64_t, std::string> tables() const;

  std::optional<std::string> get(Family family, std::string_view key) const;
  Entries entries(Family family) const;
  // Visits the keys from `from` up to but not including `end`, while `visit` returns true.
  void scan(Family family, std::string_view from, std::string_view end,
            const std::function<bool(std::string_view key, std::string_view value)>& visit) const;

  // Starts to move the write-ahead log's contents into tables.
  void begin_flush();
  // Rewrites the tables that hold these keys, so that no overwritten or erased value is left among them.
  // Reads and writes go on. Returns whether the old files are gone: unless the caller `is_alone`, a slow
  // reader may hold one.
  bool purge(std::span<const KeyRange> ranges, bool is_alone);
  // Syncs what an earlier process left in the write-ahead logs, if the disk allows it. A full one does.
  void try_to_sync_logs();

 private:
  friend class Writes;
  struct Handles;

  void open_read_only(std::size_t family_count);
  std::vector<std::string> names() const;
  std::vector<std::string> unused_files(std::vector<std::string> flushed_logs);

  std::string path_;
  std::unique_ptr<rocksdb::Env> env_;
  std::unique_ptr<Handles> handles_;
};

// Reads every block of one table, past any cache. Throws kDamaged, or kUnavailable if it cannot be read.
void check_table(const std::string& path, rocksdb::Env& env);

// Changes that are made together or not at all.
class Writes {
 public:
  explicit Writes(Database& database);
  ~Writes();

  void put(Family family, std::string_view key, std::string_view value);
  void erase(Family family, std::string_view key);
  void erase_range(Family family, std::string_view from, std::string_view end);
  // If this throws, the changes may yet appear, and the database must be reopened before the next write.
  void commit(Durability durability);

 private:
  Database::Handles& handles_;
  std::unique_ptr<rocksdb::WriteBatch> batch_;
};

}  // namespace donelog::store
