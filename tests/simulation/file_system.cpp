#include "tests/simulation/file_system.h"

#include <algorithm>

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#include <rocksdb/sst_file_reader.h>

#include "engine/store/archive_file.h"

namespace donelog::simulation {
namespace {

using rocksdb::FileOptions;
using rocksdb::IOStatus;
using rocksdb::Slice;
using Options = const rocksdb::IOOptions&;
using Debug = rocksdb::IODebugContext*;
using Path = const std::string&;

IOStatus status_of(std::optional<Fault> fault, Path path) {
  if (!fault) return IOStatus::OK();
  return fault == Fault::kFull ? IOStatus::NoSpace(path) : IOStatus::IOError(path, "injected");
}

// `effect` returns whether its paths were there.
template <class Effect>
IOStatus operate(Machine& machine, Access access, std::string_view operation, Path path, Effect effect) {
  const auto fault = machine.fault_for(access, operation, path);
  if (!fault) return effect() ? IOStatus::OK() : IOStatus::PathNotFound(path, "No such file or directory");
  if (access != Access::kRead && machine.may_take_effect() && machine.dice().one_in(2)) effect();
  return status_of(fault, path);
}

struct OpenFile {
  Machine& machine;
  std::string path;
  Disk::Ref node;

  IOStatus read(std::uint64_t offset, std::size_t size, Slice* result, char* scratch) const {
    *result = {};
    return operate(machine, Access::kRead, "read", path, [&] {
      *result = {scratch, node->bytes.copy(scratch, size, std::min<std::size_t>(offset, node->bytes.size()))};
      return true;
    });
  }

  IOStatus write(std::uint64_t offset, std::string_view data) const {
    const bool grows = offset + data.size() > node->bytes.size();
    const auto fault = machine.fault_for(grows ? Access::kGrow : Access::kChange, "write", path);
    if (fault && !machine.may_take_effect()) data = {};
    if (fault && !data.empty() && !machine.dice().one_in(3))
      data = data.substr(0, machine.dice().below(data.size()));
    node->bytes.replace(offset, data.size(), data);
    return status_of(fault, path);
  }

  IOStatus sync() const {
    return operate(machine, Access::kChange, "sync", path, [&] {
      machine.disk().sync(node);
      return true;
    });
  }
};

struct SequentialFile final : rocksdb::FSSequentialFile {
  explicit SequentialFile(OpenFile opened) : file(std::move(opened)) {}
  IOStatus Read(std::size_t size, Options, Slice* result, char* scratch, Debug) override {
    IOStatus status = file.read(offset, size, result, scratch);
    offset += result->size();
    return status;
  }
  IOStatus Skip(std::uint64_t size) override {
    offset += size;
    return IOStatus::OK();
  }
  OpenFile file;
  std::uint64_t offset = 0;
};

struct RandomAccessFile final : rocksdb::FSRandomAccessFile {
  explicit RandomAccessFile(OpenFile opened) : file(std::move(opened)) {}
  IOStatus Read(std::uint64_t offset, std::size_t size, Options, Slice* result, char* scratch,
                Debug) const override {
    return file.read(offset, size, result, scratch);
  }
  // As on Linux, where it is a hint to the kernel.
  IOStatus Prefetch(std::uint64_t, std::size_t, Options, Debug) override { return IOStatus::OK(); }
  OpenFile file;
};

struct WritableFile final : rocksdb::FSWritableFile {
  explicit WritableFile(OpenFile opened) : file(std::move(opened)) {}
  using FSWritableFile::Append;
  IOStatus Append(const Slice& data, Options, Debug) override {
    return file.write(file.node->bytes.size(), data.ToStringView());
  }
  IOStatus Truncate(std::uint64_t size, Options, Debug) override {
    return operate(file.machine, Access::kChange, "truncate", file.path, [&] {
      file.node->bytes.resize(size);
      return true;
    });
  }
  IOStatus Close(Options, Debug) override {
    return operate(file.machine, Access::kRead, "close", file.path, [] { return true; });
  }
  IOStatus Flush(Options, Debug) override { return IOStatus::OK(); }
  IOStatus Sync(Options, Debug) override { return file.sync(); }
  bool IsSyncThreadSafe() const override { return true; }
  std::uint64_t GetFileSize(Options, Debug) override { return file.node->bytes.size(); }
  OpenFile file;
};

struct RandomRwFile final : rocksdb::FSRandomRWFile {
  explicit RandomRwFile(OpenFile opened) : file(std::move(opened)) {}
  IOStatus Write(std::uint64_t offset, const Slice& data, Options, Debug) override {
    return file.write(offset, data.ToStringView());
  }
  IOStatus Read(std::uint64_t offset, std::size_t size, Options, Slice* result, char* scratch,
                Debug) const override {
    return file.read(offset, size, result, scratch);
  }
  IOStatus Flush(Options, Debug) override { return IOStatus::OK(); }
  IOStatus Sync(Options, Debug) override { return file.sync(); }
  IOStatus Close(Options, Debug) override { return IOStatus::OK(); }
  OpenFile file;
};

struct Directory final : rocksdb::FSDirectory {
  explicit Directory(OpenFile opened) : file(std::move(opened)) {}
  IOStatus Fsync(Options, Debug) override { return file.sync(); }
  IOStatus Close(Options, Debug) override { return IOStatus::OK(); }
  OpenFile file;
};

class FileSystem final : public rocksdb::FileSystem {
 public:
  explicit FileSystem(Machine& machine) : machine_(machine), disk_(machine.disk()) {}
  const char* Name() const override { return "SimulatedFileSystem"; }

  IOStatus NewSequentialFile(Path path, const FileOptions&, std::unique_ptr<rocksdb::FSSequentialFile>* file,
                             Debug) override {
    return open<SequentialFile>(path, file);
  }
  IOStatus NewRandomAccessFile(Path path, const FileOptions&,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* file, Debug) override {
    return open<RandomAccessFile>(path, file);
  }
  IOStatus NewRandomRWFile(Path path, const FileOptions&, std::unique_ptr<rocksdb::FSRandomRWFile>* file,
                           Debug) override {
    return open<RandomRwFile>(path, file);
  }
  IOStatus ReopenWritableFile(Path path, const FileOptions&, std::unique_ptr<rocksdb::FSWritableFile>* file,
                              Debug) override {
    return open<WritableFile>(path, file);
  }
  IOStatus NewDirectory(Path path, Options, std::unique_ptr<rocksdb::FSDirectory>* folder, Debug) override {
    return open<Directory>(path, folder);
  }
  IOStatus NewWritableFile(Path path, const FileOptions&, std::unique_ptr<rocksdb::FSWritableFile>* file,
                           Debug) override {
    Disk::Ref node = disk_.find(path);
    IOStatus status = operate(machine_, Access::kGrow, "create", path, [&] {
      node ? node->bytes.clear() : void(node = disk_.create(path, /*is_folder=*/false));
      return node != nullptr;
    });
    if (status.ok()) *file = std::make_unique<WritableFile>(OpenFile{machine_, path, node});
    return status;
  }

  IOStatus FileExists(Path path, Options, Debug) override {
    const IOStatus status = inspect("find", path, [](const Disk::Ref&) {});
    return status.IsPathNotFound() ? IOStatus::NotFound() : status;
  }
  IOStatus GetChildren(Path path, Options, std::vector<std::string>* names, Debug) override {
    names->clear();
    const IOStatus status = inspect("list", path, [&](const Disk::Ref& folder) {
      for (const auto& [name, node] : folder->entries) names->push_back(name);
    });
    return status.IsPathNotFound() ? IOStatus::NotFound() : status;
  }
  IOStatus GetFileSize(Path path, Options, std::uint64_t* size, Debug) override {
    *size = 0;
    return inspect("stat", path, [&](const Disk::Ref& node) { *size = node->bytes.size(); });
  }
  IOStatus GetFileModificationTime(Path path, Options, std::uint64_t* time, Debug) override {
    return inspect("stat", path, [&](const Disk::Ref&) { *time = 0; });
  }
  IOStatus IsDirectory(Path path, Options, bool* is_folder, Debug) override {
    return inspect("stat", path, [&](const Disk::Ref& node) { *is_folder = node->is_folder; });
  }

  IOStatus CreateDir(Path path, Options options, Debug debug) override {
    return disk_.find(path) ? IOStatus::IOError(path, "exists") : CreateDirIfMissing(path, options, debug);
  }
  IOStatus CreateDirIfMissing(Path path, Options, Debug) override {
    if (disk_.find(path)) return IOStatus::OK();
    return operate(machine_, Access::kGrow, "mkdir", path,
                   [&] { return disk_.create(path, /*is_folder=*/true) != nullptr; });
  }
  IOStatus DeleteFile(Path path, Options, Debug) override {
    return operate(machine_, Access::kChange, "delete", path, [&] { return disk_.remove(path); });
  }
  IOStatus DeleteDir(Path path, Options options, Debug debug) override {
    return DeleteFile(path, options, debug);
  }
  IOStatus RenameFile(Path from, Path to, Options, Debug) override {
    return operate(machine_, Access::kChange, "rename", to, [&] { return disk_.rename(from, to); });
  }

  // The store's own lock is on the real folder.
  IOStatus LockFile(Path path, Options, rocksdb::FileLock** lock, Debug) override {
    IOStatus status = operate(machine_, Access::kRead, "lock", path, [] { return true; });
    *lock = status.ok() ? &lock_ : nullptr;
    return status;
  }
  IOStatus UnlockFile(rocksdb::FileLock*, Options, Debug) override { return IOStatus::OK(); }

  IOStatus GetTestDirectory(Options, std::string*, Debug) override { return IOStatus::NotSupported(); }
  IOStatus GetAbsolutePath(Path path, Options, std::string* absolute, Debug) override {
    *absolute = path;
    return IOStatus::OK();
  }
  // RocksDB 8 and later require it.
  // NOLINTNEXTLINE(modernize-use-override, readability-identifier-naming)
  virtual void SupportedOps(std::int64_t& operations) { operations = 0; }

 private:
  template <class Look>
  IOStatus inspect(std::string_view operation, Path path, Look look) {
    return operate(machine_, Access::kRead, operation, path, [&] {
      const Disk::Ref node = disk_.find(path);
      if (node) look(node);
      return node != nullptr;
    });
  }

  template <class Kind, class Base>
  IOStatus open(Path path, std::unique_ptr<Base>* file) {
    return inspect("open", path, [&](const Disk::Ref& node) {
      *file = std::make_unique<Kind>(OpenFile{machine_, path, node});
    });
  }

  Machine& machine_;
  Disk& disk_;
  rocksdb::FileLock lock_;
};

// Nothing if the table is not whole.
std::string values_in_table(Machine& machine, Path path) {
  rocksdb::Options options;
  options.env = &machine.env();
  rocksdb::SstFileReader table(options);
  std::string values;
  if (!table.Open(path).ok()) return values;
  const std::unique_ptr<rocksdb::Iterator> entry(table.NewIterator({}));
  for (entry->SeekToFirst(); entry->Valid(); entry->Next()) values += entry->value().ToStringView();
  return values;
}

}  // namespace

std::unique_ptr<rocksdb::Env> env_with_files_of(Machine& machine) {
  return rocksdb::NewCompositeEnv(std::make_shared<FileSystem>(machine));
}

std::optional<std::string> file_holding(Machine& machine, const std::string& folder,
                                        const std::set<std::string>& texts) {
  if (texts.empty()) return std::nullopt;
  for (auto& file : machine.disk().files_in(folder)) {
    if (file.first.ends_with(".sst"))
      machine.unharmed([&] { file.second += values_in_table(machine, file.first); });
    if (file.first.ends_with(store::kArchiveSuffix))
      store::ArchiveFile(file.second).each_line([&](std::string_view line) { file.second += line; });
    const auto is_there = [&](const std::string& text) {
      return file.second.find(text) != std::string::npos;
    };
    if (std::ranges::any_of(texts, is_there)) return file.first;
  }
  return std::nullopt;
}

}  // namespace donelog::simulation
