#include "engine/store/database.h"

#include <algorithm>
#include <atomic>
#include <set>
#include <vector>

#include <fmt/core.h>
#include <rocksdb/cache.h>
#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/sst_partitioner.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/table_properties_collectors.h>

#include "engine/base/on_exit.h"
#include "engine/store/bytes.h"
#include "engine/store/head_file.h"
#include "engine/store/padded_logs.h"
#include "engine/store/read_failures.h"

namespace donelog::store {
namespace {

constexpr std::size_t kMiB = 1024 * 1024;

// RocksDB's own logger aborts the process when the disk is full.
class NoLogger final : public rocksdb::Logger {
 public:
  using rocksdb::Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

// After a failed write the store reopens, which is the only recovery that is checked against the head file.
class NoAutoResume final : public rocksdb::EventListener {
 public:
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status /*error*/,
                            bool* resume) override {
    *resume = false;
  }
};

// A redaction puts a few old chunks in one table with the newest. Merged whole, that table would take all
// that lie between with it. So it is cut where its keys leap, and each piece goes down to its own neighbours.
class CutAtLeaps final : public rocksdb::SstPartitioner {
 public:
  const char* Name() const override { return "donelog.cut_at_leaps"; }
  rocksdb::PartitionerResult ShouldPartition(const rocksdb::PartitionerRequest& request) override {
    return distance(*request.prev_user_key, *request.current_user_key) > kLeapRecords ? rocksdb::kRequired
                                                                                      : rocksdb::kNotRequired;
  }
  bool CanDoTrivialMove(const rocksdb::Slice& first, const rocksdb::Slice& last) override {
    // No table of consecutive chunks is this wide.
    return distance(first, last).value_or(UINT64_MAX) <= 16 * kLeapRecords;
  }

 private:
  // Nothing unless both are the keys of chunks.
  static std::optional<std::uint64_t> distance(const rocksdb::Slice& from, const rocksdb::Slice& to) {
    if (from.size() < 8 || to.size() < 8) return std::nullopt;
    return number_in_key(to.ToStringView()) - number_in_key(from.ToStringView());
  }
};

class CutAtLeapsFactory final : public rocksdb::SstPartitionerFactory {
 public:
  const char* Name() const override { return "donelog.cut_at_leaps"; }
  std::unique_ptr<rocksdb::SstPartitioner> CreatePartitioner(
      const rocksdb::SstPartitioner::Context& /*context*/) const override {
    return std::make_unique<CutAtLeaps>();
  }
};

rocksdb::DBOptions database_options(rocksdb::Env& env) {
  rocksdb::DBOptions options;
  options.env = &env;
  options.info_log = std::make_shared<NoLogger>();
  options.listeners.push_back(std::make_shared<NoAutoResume>());
  options.max_bgerror_resume_count = 0;
  // A torn tail is normal after a power cut. The head file tells it from the loss of acknowledged records.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kPointInTimeRecovery;
  options.atomic_flush = true;
  // Otherwise each write-ahead log reserves tens of megabytes, which a nearly full disk does not have.
  options.allow_fallocate = false;
  options.max_total_wal_size = 32 * kMiB;
  options.max_manifest_file_size = 4 * kMiB;
  options.max_open_files = 512;
  options.max_file_opening_threads = 1;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  // Writers take turns anyway, and only a lone writer gets the skip list's fast path for sorted keys.
  options.allow_concurrent_memtable_write = false;
  return options;
}

// The file format is pinned, so that a newer RocksDB writes tables that an older one reads.
rocksdb::BlockBasedTableOptions table_options(std::size_t block_size, std::size_t cache_size) {
  rocksdb::BlockBasedTableOptions table;
  table.format_version = 5;
  table.checksum = rocksdb::kXXH3;
  table.block_size = block_size;
  table.block_cache = rocksdb::NewLRUCache(cache_size, /*num_shard_bits=*/1);
  return table;
}

rocksdb::ColumnFamilyOptions family_options(const rocksdb::BlockBasedTableOptions& table) {
  rocksdb::ColumnFamilyOptions options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.write_buffer_size = 16 * kMiB;
  options.target_file_size_base = 16 * kMiB;
  options.level_compaction_dynamic_level_bytes = false;
  options.compression = rocksdb::kLZ4Compression;
  options.compression_opts.level = 1;
  return options;
}

std::vector<rocksdb::ColumnFamilyDescriptor> families() {
  // Keys only ascend, so a record is compressed once, and its table is then only moved.
  auto records = family_options(table_options(32 * 1024, 8 * kMiB));
  records.compression = rocksdb::kZSTD;
  // While runs are short, the last table is compressed again with each merge, so it is kept small.
  records.target_file_size_base = 4 * kMiB;
  records.level0_file_num_compaction_trigger = 8;
  // A redaction rewrites all of the first level, where its table is cut.
  records.max_bytes_for_level_base = 8 * kMiB;
  records.sst_partitioner_factory = std::make_shared<CutAtLeapsFactory>();

  // Nearly every look-up is for a key that is absent. Random keys overlap everywhere, so merging whole runs
  // rewrites far less than levels would.
  auto filtered = table_options(4 * 1024, 6 * kMiB);
  filtered.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  auto index = family_options(filtered);
  index.compaction_style = rocksdb::kCompactionStyleUniversal;
  index.level0_file_num_compaction_trigger = 12;
  // The oldest run has most of the keys, and a busy owner has its own filter of them.
  index.optimize_filters_for_hits = true;

  // Debts are listed and then erased, and a scan must step over each erased key until it is compacted away.
  auto state = family_options(filtered);
  state.write_buffer_size = 4 * kMiB;
  // Each flush overlaps all of the first level, so several go into it at once, and it is kept small.
  state.level0_file_num_compaction_trigger = 8;
  state.max_bytes_for_level_base = 16 * kMiB;
  state.target_file_size_base = 4 * kMiB;
  // A new task is looked for, and is not there.
  state.memtable_prefix_bloom_size_ratio = 0.02;
  state.memtable_whole_key_filtering = true;
  state.merge_operator = tally_merger();
  state.table_properties_collector_factories.push_back(
      rocksdb::NewCompactOnDeletionCollectorFactory(1024, 256));

  return {{rocksdb::kDefaultColumnFamilyName, records}, {"index", index}, {"state", state}};
}

// RocksDB hands back a raw pointer before version 10, and a unique_ptr from then on.
template <class Open>
rocksdb::Status open_into(std::unique_ptr<rocksdb::DB>& db, Open open) {
  if constexpr (std::is_invocable_v<Open, std::unique_ptr<rocksdb::DB>*>) {
    return open(&db);
  } else {
    rocksdb::DB* raw = nullptr;
    rocksdb::Status status = open(&raw);
    db.reset(raw);
    return status;
  }
}

// RocksDB calls it corruption when it cannot ask a table's size, whatever the cause.
bool is_io_error_in_disguise(const rocksdb::Status& status) {
  const std::string text = status.ToString();
  return text.starts_with("Corruption: Can't access") && text.find("No such file") == std::string::npos;
}

// Each opening begins a write-ahead log, and RocksDB retires old ones only when it has something to flush.
// The newest is the one in use. One that cannot be removed does no harm.
void remove_empty_logs(rocksdb::Env& env, const std::string& path) {
  std::vector<std::string> names;
  env.GetChildren(path, &names).PermitUncheckedError();
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(".log"); });
  if (names.empty()) return;
  names.erase(std::ranges::max_element(
      names, {}, [](const std::string& name) { return std::pair(name.size(), std::string_view(name)); }));
  for (const std::string& name : names) {
    const std::string log = fmt::format("{}/{}", path, name);
    if (std::uint64_t size = 0; env.GetFileSize(log, &size).ok() && size == 0)
      env.DeleteFile(log).PermitUncheckedError();
  }
}

}  // namespace

Error damaged(std::string_view what) {
  return {Code::kDamaged, fmt::format("the store is damaged: {}", what), Remedy::kSalvage};
}

void check(const rocksdb::Status& status, std::string_view doing) {
  if (status.ok()) return;
  if (is_io_error_in_disguise(status)) return check(rocksdb::Status::IOError(status.getState()), doing);
  // The formats are pinned, so one that is not supported has been garbled.
  if (status.IsCorruption() || status.IsNotSupported()) throw damaged(status.ToString());
  throw Error(Code::kUnavailable, fmt::format("cannot {}: {}", doing, status.ToString()),
              status.IsNoSpace() ? "Free some space on the store's disk, then repeat the command."
                                 : "Check the store's disk and permissions, then repeat the command.");
}

Entries::Entries(rocksdb::Iterator* iterator) : iterator_(iterator) {}
Entries::~Entries() = default;

template <class Move>
bool Entries::lands_after(const Move& move) {
  take_read_failure();  // It was another call's.
  move();
  if (!iterator_->Valid()) check(iterator_->status(), "read the store");
  check(take_read_failure(), "read the store");
  return iterator_->Valid();
}

bool Entries::seek(std::string_view key) {
  return lands_after([&] { iterator_->Seek(key); });
}

bool Entries::seek_before(std::string_view key) {
  return lands_after([&] { iterator_->SeekForPrev(key); });
}

bool Entries::next() {
  return lands_after([&] { iterator_->Next(); });
}

std::string_view Entries::key() const {
  return iterator_->key().ToStringView();
}

std::string_view Entries::value() const {
  return iterator_->value().ToStringView();
}

struct Database::Handles {
  std::unique_ptr<rocksdb::DB> db;
  std::vector<rocksdb::ColumnFamilyHandle*> families;
  std::atomic<std::uint64_t> synced_writes = 0;
  std::atomic<bool> has_lazy_writes = false;

  rocksdb::ColumnFamilyHandle* operator[](Family family) const {
    return families[static_cast<std::size_t>(family)];
  }
  std::optional<std::string> get(Family family, std::string_view key) const {
    std::string value;
    const auto status = db->Get({}, (*this)[family], key, &value);
    if (status.IsNotFound()) return std::nullopt;
    check(status, "read the store");
    return value;
  }
  Tally tally() const {
    const auto value = get(Family::kState, kTallyKey);
    return value ? Tally::decode(*value) : Tally();
  }
  ~Handles() {
    if (!db) return;
    for (auto* family : families) db->DestroyColumnFamilyHandle(family).PermitUncheckedError();
  }
};

Database::Database(std::string path, rocksdb::Env& env)
    : path_(std::move(path)), env_(with_padded_logs(env)) {}
Database::~Database() = default;

void Database::open_read_only() {
  open_read_only(families().size());
}

void Database::open_records_only() {
  open_read_only(1);
}

void Database::open_read_only(std::size_t family_count) {
  auto wanted = families();
  wanted.resize(family_count);
  auto handles = std::make_unique<Handles>();
  const auto options = database_options(*env_);
  const auto status = open_into(
      handles->db, [&](auto* db) -> decltype(rocksdb::DB::OpenForReadOnly(options, path_, wanted, {}, db)) {
        return rocksdb::DB::OpenForReadOnly(options, path_, wanted, &handles->families, db);
      });
  // The store was whole once, so a file or a family that is missing has been lost.
  if (status.IsPathNotFound() || status.IsNotFound() || status.IsInvalidArgument()) {
    throw damaged(status.ToString());
  }
  check(status, "open the store");
  handles_ = std::move(handles);
}

void Database::open_writable(bool create) {
  auto handles = std::make_unique<Handles>();
  auto options = database_options(*env_);
  options.create_if_missing = create;
  options.create_missing_column_families = create;
  check(open_into(handles->db,
                  [&](auto* db) -> decltype(rocksdb::DB::Open(options, path_, families(), {}, db)) {
                    return rocksdb::DB::Open(options, path_, families(), &handles->families, db);
                  }),
        "write to the store");
  remove_empty_logs(*env_, path_);
  handles->synced_writes = handles->tally().found;  // Recovery has moved them all into tables.
  handles_ = std::move(handles);
}

Tally Database::tally() const {
  return handles_->tally();
}

std::uint64_t Database::synced_writes() const {
  return handles_->synced_writes;
}

bool Database::has_lazy_writes() const {
  return handles_->has_lazy_writes;
}

void Database::check_tables() const {
  check(handles_->db->VerifyChecksum(), "read the store");
}

std::optional<std::string> Database::get(Family family, std::string_view key) const {
  return handles_->get(family, key);
}

Entries Database::entries(Family family) const {
  return Entries(handles_->db->NewIterator({}, (*handles_)[family]));
}

void Database::scan(Family family, std::string_view from, std::string_view end,
                    const std::function<bool(std::string_view, std::string_view)>& visit) const {
  const rocksdb::Slice bound(end);
  rocksdb::ReadOptions options;
  options.iterate_upper_bound = &bound;
  Entries entry(handles_->db->NewIterator(options, (*handles_)[family]));
  for (bool found = entry.seek(from); found && visit(entry.key(), entry.value());) found = entry.next();
}

void Database::begin_flush() {
  rocksdb::FlushOptions options;
  options.wait = false;
  options.allow_write_stall = true;
  check(handles_->db->Flush(options, handles_->families), "write to the store");
}

std::vector<std::string> Database::names() const {
  std::vector<std::string> found;
  check(env_->GetChildren(path_, &found), "read the store");
  return found;
}

std::map<std::uint64_t, std::string> Database::tables() const {
  std::vector<rocksdb::LiveFileMetaData> live;
  handles_->db->GetLiveFilesMetaData(&live);
  std::map<std::uint64_t, std::string> paths;
  for (const auto& table : live) paths[table.file_number] = path_ + '/' + table.relative_filename;
  return paths;
}

// While a flush or a compaction runs, the table that it writes looks like one that is no longer used.
std::vector<std::string> Database::unused_files(std::vector<std::string> flushed_logs) {
  check(handles_->db->PauseBackgroundWork(), "write to the store");
  const OnExit resume([&] { handles_->db->ContinueBackgroundWork().PermitUncheckedError(); });
  std::set<std::string> paths;
  for (const std::string& name : names()) {
    if (name.ends_with(".sst") || std::ranges::count(flushed_logs, name) > 0)
      paths.insert(path_ + '/' + name);
  }
  for (const auto& [number, path] : tables()) paths.erase(path);
  return {paths.begin(), paths.end()};
}

bool Database::purge(std::span<const KeyRange> ranges, bool is_alone) {
  std::vector<std::string> logs = names();
  std::erase_if(logs, [](const std::string& name) { return !name.ends_with(".log"); });
  // With something to flush, RocksDB is sure to begin a new write-ahead log.
  Writes something(*this);
  something.put(Family::kIndex, "z", {});
  something.commit(Durability::kLazy);
  rocksdb::FlushOptions flush;
  flush.allow_write_stall = true;
  check(handles_->db->Flush(flush, handles_->families), "write to the store");

  rocksdb::CompactRangeOptions options;
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  options.exclusive_manual_compaction = false;
  for (const KeyRange& range : ranges) {
    const rocksdb::Slice from(range.first);
    const rocksdb::Slice to(range.last);
    check(handles_->db->CompactRange(options, (*handles_)[range.family], &from, &to), "write to the store");
  }
  // RocksDB deletes a file when its last reader is done, but keeps quiet if it cannot.
  constexpr int kLongestWaitMicros = 1'000'000;
  int wait_micros = 1000;
  for (const std::string& path : unused_files(std::move(logs))) {
    if (const auto status = is_alone ? env_->DeleteFile(path) : rocksdb::Status(); !status.IsPathNotFound())
      check(status, "delete a file of the store");
    for (; !is_alone && !env_->FileExists(path).IsNotFound(); wait_micros *= 2) {
      if (wait_micros > kLongestWaitMicros) return false;
      env_->SleepForMicroseconds(wait_micros);
    }
  }
  sync_names(*env_, path_);
  return true;
}

void Database::try_to_sync_logs() {
  std::vector<std::string> names;
  env_->GetChildren(path_, &names).PermitUncheckedError();
  for (const std::string& name : names) {
    std::unique_ptr<rocksdb::RandomRWFile> log;
    if (name.ends_with(".log") && env_->NewRandomRWFile(path_ + '/' + name, &log, {}).ok())
      log->Sync().PermitUncheckedError();
  }
  std::unique_ptr<rocksdb::Directory> folder;
  if (env_->NewDirectory(path_, &folder).ok()) folder->Fsync().PermitUncheckedError();
}

void check_table(const std::string& path, rocksdb::Env& env) {
  rocksdb::Options options(database_options(env), {});
  check(rocksdb::VerifySstFileChecksum(options, {}, path), "read the store");
}

Writes::Writes(Database& database)
    : handles_(*database.handles_), batch_(std::make_unique<rocksdb::WriteBatch>()) {}
Writes::~Writes() = default;

void Writes::put(Family family, std::string_view key, std::string_view value) {
  check(batch_->Put(handles_[family], key, value), "write to the store");
}

void Writes::erase(Family family, std::string_view key) {
  check(batch_->Delete(handles_[family], key), "write to the store");
}

void Writes::erase_range(Family family, std::string_view from, std::string_view end) {
  check(batch_->DeleteRange(handles_[family], from, end), "write to the store");
  // RocksDB 7 aborts if it cannot write a table in which an erasure has left no key.
  put(family, "z", {});
}

void Writes::commit(Durability durability) {
  rocksdb::WriteOptions options;
  options.sync = durability == Durability::kSynced;
  if (options.sync) {
    const Tally tally{.found = 1, .made = handles_.synced_writes + 1};
    check(batch_->Merge(handles_[Family::kState], kTallyKey, tally.encode()), "write to the store");
  }
  check(handles_.db->Write(options, batch_.get()), "write to the store");
  if (options.sync) {
    ++handles_.synced_writes;
  } else {
    handles_.has_lazy_writes = true;
  }
}

}  // namespace donelog::store
