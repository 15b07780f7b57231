#include "engine/store/padded_logs.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <string>

#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>
#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include "engine/store/read_failures.h"

namespace donelog::store {
namespace {

using rocksdb::IOStatus;
using rocksdb::Slice;
using Options = const rocksdb::IOOptions&;
using Debug = rocksdb::IODebugContext*;

// Padding grows with the log, so a store that is little used stays small. The sync after it must write it
// all, so more at once would lengthen the slowest appends.
constexpr std::uint64_t kLeastPadding = 16 * 1024;
constexpr std::uint64_t kMostPadding = 128 * 1024;
// Beside a write of this size, the journal costs less than writing each byte twice.
constexpr std::size_t kLargeWrite = 64 * 1024;

// RocksDB's framing. No header crosses a block, and it reads whole blocks.
constexpr std::size_t kBlockBytes = 32 * 1024;
constexpr std::string_view kNoHeader("\0\0\0\0\0\0\0", 7);  // A checksum, a length and a type.
constexpr std::size_t kLengthOffset = 4;

class PaddedWriter final : public rocksdb::FSWritableFile {
 public:
  explicit PaddedWriter(std::unique_ptr<rocksdb::FSRandomRWFile> file) : file_(std::move(file)) {}

  using FSWritableFile::Append;
  IOStatus Append(const Slice& data, Options options, Debug debug) override {
    IOStatus status = file_->Write(size_, data, options, debug);
    if (!status.ok()) return status;
    const std::uint64_t size = size_ += data.size();
    if (size > padded_ && data.size() < kLargeWrite) {
      const std::string zeros(std::clamp(size, kLeastPadding, kMostPadding), '\0');
      // A disk with no room for these may still have room for records.
      file_->Write(size, zeros, options, debug).PermitUncheckedError();
      padded_ = size + zeros.size();
    }
    return status;
  }
  IOStatus Flush(Options options, Debug debug) override { return file_->Flush(options, debug); }
  IOStatus Sync(Options options, Debug debug) override { return file_->Sync(options, debug); }
  IOStatus Close(Options options, Debug debug) override { return file_->Close(options, debug); }
  bool IsSyncThreadSafe() const override { return true; }
  std::uint64_t GetFileSize(Options /*options*/, Debug /*debug*/) override { return size_; }

 private:
  std::unique_ptr<rocksdb::FSRandomRWFile> file_;
  std::atomic<std::uint64_t> size_ = 0;
  std::uint64_t padded_ = 0;
};

// A power cut may keep a later page and lose an earlier one. RocksDB would skip the zeros and go on, and so
// recover a write without those before it.
class PrefixReader final : public rocksdb::FSSequentialFileOwnerWrapper {
 public:
  using FSSequentialFileOwnerWrapper::FSSequentialFileOwnerWrapper;

  IOStatus Read(std::size_t size, Options options, Slice* result, char* scratch, Debug debug) override {
    if (size != kBlockBytes) return IOStatus::IOError("this RocksDB does not read its log by the block");
    IOStatus status = target()->Read(has_ended_ ? 0 : size, options, result, scratch, debug);
    if (!status.ok()) return status;
    const std::string_view block = result->ToStringView();
    for (std::size_t at = 0; !has_ended_ && at + kNoHeader.size() <= block.size();) {
      has_ended_ = block.substr(at).starts_with(kNoHeader);
      if (has_ended_) *result = block.substr(0, at);
      const auto* length = reinterpret_cast<const unsigned char*>(block.data() + at + kLengthOffset);
      at += kNoHeader.size() + boost::endian::load_little_u16(length);
    }
    return status;
  }

 private:
  bool has_ended_ = false;
};

// The bytes of a MANIFEST before the first record that a power cut has torn: one that fails its checksum, and
// has zeros where a sector or the record ends. RocksDB takes a file that stops short, but not that. Were it
// damage after all, the head file shows what is missing.
std::size_t untorn_size(std::string_view file) {
  constexpr std::size_t kSectorBytes = 512;
  constexpr std::uint32_t kMaskDelta = 0xA282EAD8;
  for (std::size_t at = 0; at + kNoHeader.size() <= file.size();) {
    if (const std::size_t left = kBlockBytes - at % kBlockBytes; left < kNoHeader.size()) {
      at += left;
      continue;
    }
    const auto* header = reinterpret_cast<const unsigned char*>(file.data() + at);
    const std::size_t end =
        std::min(at + kNoHeader.size() + boost::endian::load_little_u16(header + kLengthOffset), file.size());
    bool has_zeros = file[end - 1] == 0;
    for (std::size_t last = at | (kSectorBytes - 1); last < end; last += kSectorBytes)
      has_zeros = has_zeros || file[last] == 0;
    if (has_zeros) {
      boost::crc_optimal<32, 0x1EDC6F41, UINT32_MAX, UINT32_MAX, true, true> crc32c;
      crc32c.process_block(&file[at + kNoHeader.size() - 1], file.data() + end);
      if (std::rotr(crc32c.checksum(), 15) + kMaskDelta != boost::endian::load_little_u32(header)) return at;
    }
    at = end;
  }
  return file.size();
}

class ManifestReader final : public rocksdb::FSSequentialFile {
 public:
  explicit ManifestReader(std::string bytes) : bytes_(std::move(bytes)) {
    bytes_.resize(untorn_size(bytes_));
  }

  IOStatus Read(std::size_t size, Options /*options*/, Slice* result, char* scratch,
                Debug /*debug*/) override {
    *result = {scratch, bytes_.copy(scratch, size, offset_)};
    return Skip(size);
  }
  IOStatus Skip(std::uint64_t size) override {
    offset_ = std::min(offset_ + size, bytes_.size());
    return IOStatus::OK();
  }

 private:
  std::string bytes_;
  std::size_t offset_ = 0;
};

class PaddedLogs final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;
  const char* Name() const override { return "donelog.padded_logs"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file, Debug debug) override {
    IOStatus status = target()->NewWritableFile(path, options, file, debug);
    if (!status.ok() || !path.ends_with(".log")) return status;
    status = std::exchange(*file, nullptr)->Close({}, debug);
    std::unique_ptr<rocksdb::FSRandomRWFile> opened;
    if (status.ok()) status = target()->NewRandomRWFile(path, options, &opened, debug);
    if (status.ok()) *file = std::make_unique<PaddedWriter>(std::move(opened));
    return status;
  }

  IOStatus NewSequentialFile(const std::string& path, const rocksdb::FileOptions& options,
                             std::unique_ptr<rocksdb::FSSequentialFile>* file, Debug debug) override {
    if (path.find("/MANIFEST-", path.rfind('/')) != std::string::npos) {
      std::string bytes;
      IOStatus status = rocksdb::ReadFileToString(target(), path, &bytes);
      if (status.ok()) *file = std::make_unique<ManifestReader>(std::move(bytes));
      return status;
    }
    IOStatus status = target()->NewSequentialFile(path, options, file, debug);
    if (status.ok() && path.ends_with(".log")) *file = std::make_unique<PrefixReader>(std::move(*file));
    return status;
  }
};

// NewCompositeEnv would also swap the threads and the clock for the real ones.
class PaddedEnv final : public rocksdb::EnvWrapper {
 public:
  explicit PaddedEnv(rocksdb::Env& env) : EnvWrapper(&env) {
    file_system_ = std::make_shared<PaddedLogs>(noting_read_failures(env.GetFileSystem()));
    system_clock_ = env.GetSystemClock();
  }
};

}  // namespace

std::unique_ptr<rocksdb::Env> with_padded_logs(rocksdb::Env& env) {
  return std::make_unique<PaddedEnv>(env);
}

}  // namespace donelog::store
