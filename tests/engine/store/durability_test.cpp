#include <atomic>
#include <filesystem>
#include <map>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "tests/engine/store/test_store.h"

namespace donelog::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

// The real file system, except that it counts the syncs of write-ahead logs and fails their calls on demand.
class FlakyDisk final : public rocksdb::FileSystemWrapper {
 public:
  FlakyDisk() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}
  const char* Name() const override { return "FlakyDisk"; }

  rocksdb::IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override {
    if (full) return rocksdb::IOStatus::NoSpace();
    return target()->NewWritableFile(name, options, file, debug);
  }
  rocksdb::IOStatus NewRandomRWFile(const std::string& name, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSRandomRWFile>* file,
                                    rocksdb::IODebugContext* debug) override {
    auto status = target()->NewRandomRWFile(name, options, file, debug);
    if (status.ok() && name.ends_with(".log")) *file = std::make_unique<Wal>(std::move(*file), *this);
    return status;
  }

  std::atomic<bool> full = false;
  std::atomic<bool> syncs_fail = false;
  std::atomic<int> syncs = 0;

 private:
  struct Wal final : rocksdb::FSRandomRWFileOwnerWrapper {
    Wal(std::unique_ptr<FSRandomRWFile> file, FlakyDisk& its_disk)
        : FSRandomRWFileOwnerWrapper(std::move(file)), disk(its_disk) {}
    rocksdb::IOStatus Flush(const rocksdb::IOOptions& options, rocksdb::IODebugContext* debug) override {
      return disk.full ? rocksdb::IOStatus::NoSpace() : target()->Flush(options, debug);
    }
    rocksdb::IOStatus Sync(const rocksdb::IOOptions& options, rocksdb::IODebugContext* debug) override {
      ++disk.syncs;
      return disk.syncs_fail ? rocksdb::IOStatus::IOError() : target()->Sync(options, debug);
    }
    FlakyDisk& disk;
  };
};

struct Durable : ::testing::Test {
  std::map<std::string, std::string> files() const {
    std::map<std::string, std::string> found;
    for (const auto& entry : fs::recursive_directory_iterator(t.path)) {
      if (entry.is_regular_file()) found[entry.path()] = contents_of(entry.path());
    }
    return found;
  }
  void fill_and_close() {
    for (int i = 0; i < 10; ++i) t.append(event(std::to_string(i)));
    t.store.reset();
  }
  Error refusal() {
    const auto before = files();
    Error error = error_of([&] { t.reopen(); }).value();
    EXPECT_TRUE(files() == before) << "a refused store was changed";
    return error;
  }
  std::string wal() const {
    for (const auto& [name, bytes] : files()) {
      if (name.ends_with(".log") && !bytes.empty()) return name;
    }
    return {};
  }

  std::shared_ptr<FlakyDisk> disk = std::make_shared<FlakyDisk>();
  std::unique_ptr<rocksdb::Env> env = rocksdb::NewCompositeEnv(disk);
  TestStore t{env.get()};
};

TEST_F(Durable, ManyBatchesShareOneSync) {
  const std::array events{event("a"), event("b"), event("c")};
  std::array<Batch, 3> batches{{{{&events[0], 1}}, {{&events[1], 1}}, {{&events[2], 1}}}};
  const int before = disk->syncs;
  t.log().append_each(batches);
  EXPECT_EQ(disk->syncs, before + 1);
  EXPECT_EQ(t.log().head(), Position{3});
}

TEST_F(Durable, AFailedAppendIsHiddenAndItsRepeatIsStoredOnce) {
  for (std::atomic<bool>* fault : {&disk->full, &disk->syncs_fail}) {
    const Position head = t.log().head();
    const Event next = event(std::to_string(number(head)));
    *fault = true;
    EXPECT_EQ(code_of([&] { t.append(next); }), Code::kUnavailable);
    EXPECT_EQ(t.log().head(), head);
    EXPECT_EQ(t.log().find(next.source(), next.id()), std::nullopt);
    *fault = false;
    EXPECT_EQ(t.append(next).position, head + 1);
    EXPECT_EQ(t.lines().size(), number(head) + 1);
  }
}

TEST_F(Durable, OnAFullDiskReadsGoOnAndWritesResume) {
  fill_and_close();
  disk->full = true;
  t.reopen();
  EXPECT_THAT(error_of([&] { t.append(event("new")); }).value().hint(), HasSubstr("Free some space"));
  EXPECT_EQ(t.lines().size(), 10U);
  disk->full = false;
  EXPECT_EQ(t.append(event("new")).position, Position{11});
}

TEST_F(Durable, ACutLogIsRefusedAndLeftAsEvidence) {
  fill_and_close();
  fs::resize_file(wal(), contents_of(wal()).find_last_not_of('\0') - 4);
  const Error error = refusal();
  EXPECT_EQ(error.code(), Code::kDamaged);
  EXPECT_THAT(error.what(), HasSubstr("acknowledged 10 records, and holds 9"));
}

TEST_F(Durable, AWriteIsNotRecoveredWithoutThoseBeforeIt) {
  constexpr std::size_t kBlock = 32 * 1024;
  t.append(event("first"));
  const auto write = [&](const std::string& key, std::size_t size) {
    t.store->state().write({{key, std::string(size, 'x')}}, Durability::kLazy);
    return contents_of(wal()).find_last_not_of('\0') + 1;
  };
  const std::size_t start = write("b", 200);
  const std::size_t framing = write("c", 200) - start - 200;
  // The next write starts a block, which is where RocksDB goes on after zeros.
  ASSERT_EQ(write("d", kBlock - start - 200 - 2 * framing - 1), kBlock);
  write("e", 1);
  const std::string after_power_cut = t.scratch / "copy";
  fs::copy(t.path, after_power_cut, fs::copy_options::recursive);
  write_file(after_power_cut + wal().substr(t.path.size()),
             contents_of(wal()).replace(start, kBlock - start, kBlock - start, '\0'));

  Store store(after_power_cut, t.clock);
  EXPECT_TRUE(store.state().get("b"));
  EXPECT_FALSE(store.state().get("c"));
  EXPECT_FALSE(store.state().get("e"));
}

TEST_F(Durable, AStoreThatLostAPartNeverPassesForNew) {
  fill_and_close();
  for (const char* part : {"/head", "/db", "/db/CURRENT"}) {
    SCOPED_TRACE(part);
    fs::rename(t.path + part, t.scratch / "aside");
    EXPECT_EQ(refusal().code(), Code::kDamaged);
    fs::rename(t.scratch / "aside", t.path + part);
  }
}

TEST_F(Durable, EitherSlotOfTheHeadFileIsEnough) {
  fill_and_close();
  for (const std::size_t offset : {30U, 4096U + 30U}) {
    std::string head = contents_of(t.path + "/head");
    head[offset] ^= 1;
    write_file(t.path + "/head", head);
    t.reopen();
    EXPECT_EQ(t.lines().size(), 10U);
    t.store.reset();
  }
}

TEST_F(Durable, ANewerFormatIsRefusedUntouched) {
  fill_and_close();
  const std::string text = "donelog 3 and whatever follows";
  write_file(t.path + "/head", fmt::format("{} {:016x}\n", text, XXH64(text.data(), text.size(), 0)));
  const Error error = refusal();
  EXPECT_EQ(error.code(), Code::kUnavailable);
  EXPECT_THAT(error.what(), HasSubstr("has format 3"));
}

TEST_F(Durable, OneHolderAtATime) {
  EXPECT_EQ(code_of([&] { Store(t.path, t.clock); }), Code::kUnavailable);
}

}  // namespace
}  // namespace donelog::testing
