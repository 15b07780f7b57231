#pragma once

#include <memory>

namespace rocksdb {
class Env;
}

namespace donelog::store {

// `env`, except that a write-ahead log is written over zeros that were put there ahead of it. A sync then has
// no new size to record in the file system's journal, which is nearly half of its cost.
//
// RocksDB's own recycling of logs does the same, but cannot tell a torn record from an old one. Here the old
// bytes are zeros, and a log is read only up to the first zeros that stand where a record would start. So is
// the MANIFEST, which a power cut can leave with zeros too.
std::unique_ptr<rocksdb::Env> with_padded_logs(rocksdb::Env& env);

}  // namespace donelog::store
