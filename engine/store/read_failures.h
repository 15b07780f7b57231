// RocksDB 7.7 to 8.5 drop the error when an iterator cannot read its way into a level's next table, and go on
// without the rest of that level. So failed reads are noted beneath it.
#pragma once

#include <memory>

namespace rocksdb {
class FileSystem;
class Status;
}  // namespace rocksdb

namespace donelog::store {

std::shared_ptr<rocksdb::FileSystem> noting_read_failures(const std::shared_ptr<rocksdb::FileSystem>& files);

// This thread's last failure to open or read a table, since it last asked.
rocksdb::Status take_read_failure();

}  // namespace donelog::store
