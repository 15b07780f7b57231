#include "engine/store/read_failures.h"

#include <utility>

#include <rocksdb/file_system.h>

namespace donelog::store {
namespace {

using rocksdb::IOStatus;

thread_local rocksdb::Status last_failure;

IOStatus noted(IOStatus status) {
  if (!status.ok()) last_failure = status;
  return status;
}

class Table final : public rocksdb::FSRandomAccessFileOwnerWrapper {
 public:
  using FSRandomAccessFileOwnerWrapper::FSRandomAccessFileOwnerWrapper;

  IOStatus Read(std::uint64_t offset, std::size_t size, const rocksdb::IOOptions& options,
                rocksdb::Slice* result, char* scratch, rocksdb::IODebugContext* debug) const override {
    return noted(target()->Read(offset, size, options, result, scratch, debug));
  }
};

class Files final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;
  const char* Name() const override { return "donelog.read_failures"; }

  IOStatus NewRandomAccessFile(const std::string& path, const rocksdb::FileOptions& options,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                               rocksdb::IODebugContext* debug) override {
    IOStatus status = noted(target()->NewRandomAccessFile(path, options, file, debug));
    if (status.ok()) *file = std::make_unique<Table>(std::move(*file));
    return status;
  }
};

}  // namespace

std::shared_ptr<rocksdb::FileSystem> noting_read_failures(const std::shared_ptr<rocksdb::FileSystem>& files) {
  return std::make_shared<Files>(files);
}

rocksdb::Status take_read_failure() {
  return std::exchange(last_failure, {});
}

}  // namespace donelog::store
