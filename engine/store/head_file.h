#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "engine/log/record.h"
#include "engine/proof/hash.h"

namespace rocksdb {
class Env;
class FSRandomRWFile;
}  // namespace rocksdb

namespace donelog::store {

inline constexpr std::uint64_t kFormatVersion = 2;

// What the store has acknowledged, at the least.
struct Head {
  std::string store_id;
  Position position{};
  Hash root{};
  std::uint64_t writes = 0;  // Synced writes of any kind, so that a lost change to a cursor shows too.
  std::uint64_t format = kFormatVersion;  // As it was read. A head is always written in the newest.
};

// Makes the names in `directory` durable.
void sync_names(rocksdb::Env& env, const std::string& directory);
// Moves `from` to `name` in `directory`, and syncs that.
void rename_durably(rocksdb::Env& env, const std::string& from, const std::string& directory,
                    const std::string& name);

// RocksDB can open a damaged database with records missing and report nothing, so the head is kept outside
// it. The file has two slots. Writes go to one until it is synced, so the other is always whole on disk.
class HeadFile {
 public:
  HeadFile(std::string directory, rocksdb::Env& env);
  ~HeadFile();

  // The later of the slots that are whole, or nothing if there is no file.
  // Throws kDamaged if neither is whole, and kUnavailable if the format is newer.
  std::optional<Head> read();
  // Makes the file, durably and in one step.
  void create(const Head& head);

  // Call `read` or `create` first. Any thread may then call these. The count of writes never goes down.
  void write(const Head& head);
  void write_count(std::uint64_t writes);
  void sync();

 private:
  void write_newest();

  std::string directory_;
  std::string path_;
  rocksdb::Env& env_;
  std::unique_ptr<rocksdb::FSRandomRWFile> file_;
  std::mutex mutex_;
  Head newest_;
  std::size_t slot_ = 0;
  bool dirty_ = false;
};

}  // namespace donelog::store
