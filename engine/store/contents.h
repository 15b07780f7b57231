#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "engine/base/progress.h"
#include "engine/base/time.h"
#include "engine/store/database.h"
#include "engine/store/head_file.h"
#include "engine/store/index.h"
#include "engine/store/options.h"
#include "engine/store/records.h"

namespace donelog::store {

// A pass over the records reports its progress after so many.
inline constexpr std::uint64_t kProgressEvery = 4096;

// A store's files, opened and checked, and what is kept in memory about them. After a failed write none of it
// can be trusted, so it is thrown away whole and made again.
struct Contents {
  // Opens the files, or creates them. It throws as `Store`'s constructor does.
  // `known` is the head that this process has already shown to readers, if this is a reopening.
  // `options.env` is not null.
  Contents(const std::string& directory, const StoreOptions& options, std::optional<Position> known,
           const Progress& progress = no_progress);

  // Finds a committed event.
  IdLookup find(std::string_view source, std::string_view id) const;
  // Writes the head file. The records up to the frontier must be synced.
  void acknowledge();
  // Commits changes that add no record. If they are synced, the head file counts them.
  void commit(Writes& writes, Durability durability);
  // Indexes a record that was not made here, and that must come next.
  void index_record(const Record& record);

  std::uint64_t unsealed_records() const { return number(head.load()) - number(index->sealed()); }
  // Leaves it with no index, which the next opening makes again from the records.
  void erase_index();
  // Unpacks some of the last segment, and seals the open one if it is full. Call it between commits.
  void tend_index();

  StoreOptions options;
  Database database;
  HeadFile head_file;
  std::string id;
  std::optional<Index> index;
  std::optional<Error> why_read_only;
  std::atomic<Position> head{};  // Readers see the records up to here.

  // Only the thread that is committing touches these.
  Frontier frontier;
  Time recorded = Time::min();  // Of the newest record.
  std::uint64_t unsealed_bytes = 0;
  bool has_committed = false;
  bool has_end_marker = false;

 private:
  void check_against(const Head& acknowledged, Position known) const;
  void open_for_writing(const std::string& directory, const Head& acknowledged, bool create,
                        const Progress& progress);
  void load_through(Position last, const Progress& progress);
};

// `options`, with the real file system if it names none.
StoreOptions with_env(StoreOptions options);
// Keeps other processes out of a store's folder, or all but other readers. RocksDB's own lock comes too late,
// since the files are checked before it is taken.
Fd hold(const std::string& directory, bool read_only);

// Whether a record is the event with this source and id.
bool has_identity(const Record& record, std::string_view source, std::string_view id);

}  // namespace donelog::store
