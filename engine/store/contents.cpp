#include "engine/store/contents.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>
#include <rocksdb/env.h>

#include "engine/base/text.h"
#include "engine/proof/redaction.h"
#include "engine/store/replacement.h"

namespace donelog::store {
namespace {

bool exists(rocksdb::Env& env, const std::string& path) {
  const auto status = env.FileExists(path);
  if (!status.IsNotFound()) check(status, "open the store");
  return status.ok();
}

Head read_or_create(HeadFile& file, const std::string& directory, const StoreOptions& options) {
  if (auto head = file.read()) return *head;
  // The head file is made first, so a database without one is no half-made store.
  if (exists(*options.env, directory + "/db")) throw damaged(directory + "/head is missing");
  if (options.read_only) throw Error(Code::kNotFound, "there is no store in " + directory);
  Head head{.store_id = random_hex(8), .root = Frontier().root()};
  file.create(head);
  return head;
}

// A staged store is published by moving its head file, and then its database, which a crash can leave behind.
std::string locate_database(const std::string& directory, const StoreOptions& options) {
  std::string path = directory + "/db";
  const std::string staging = fmt::format("{}/{}", directory, kStagingFolder);
  rocksdb::Env& env = *options.env;
  if (exists(env, path) || !exists(env, directory + "/head") || !exists(env, staging + "/db") ||
      exists(env, staging + "/head"))
    return path;
  if (options.read_only) return staging + "/db";
  rename_durably(env, staging + "/db", directory, "db");
  return path;
}

}  // namespace

Contents::Contents(const std::string& directory, const StoreOptions& its_options,
                   std::optional<Position> known, const Progress& progress)
    : options(its_options),
      database(locate_database(directory, options), *options.env),
      head_file(directory, *options.env) {
  const Head acknowledged = read_or_create(head_file, directory, options);
  id = acknowledged.store_id;
  const bool empty = acknowledged.writes == 0 && known.value_or(Position{}) == Position{};
  if (!empty || options.read_only) {
    database.open_read_only();
    check_against(acknowledged, known.value_or(Position{}));
  }
  try {
    open_for_writing(directory, acknowledged, /*create=*/empty, progress);
  } catch (const Error& error) {
    if (error.code() == Code::kDamaged) throw;
    why_read_only = error;
    if (!database.is_open()) {
      try {
        database.open_read_only();
      } catch (const Error&) {
        throw error;  // It could not even be created.
      }
    }
    if (!known && !options.read_only) database.try_to_sync_logs();
    // A write that failed in this process may be readable now and gone later, so it stays hidden.
    load_through(known.value_or(last_position(database)), progress);
  }
}

void Contents::open_for_writing(const std::string& directory, const Head& acknowledged, bool create,
                                const Progress& progress) {
  if (options.read_only && access(directory.c_str(), W_OK) != 0) {
    throw system_error("cannot write to the store", Code::kUnavailable,
                       "Check the store's disk and permissions, then repeat the command.");
  }
  if (options.read_only) {
    throw Error(Code::kUnavailable, "the store is a backup, which is only read", Remedy::kRestoreBackup);
  }
  // This also makes durable any records that were written, but not synced, before a crash.
  database.open_writable(create);
  // RocksDB does not sync its own folder's name, and whoever made that may have been killed.
  sync_names(*options.env, directory);
  // The head says so first, or a program that knows only the old format could meet half of the new index.
  if (acknowledged.format < kFormatVersion) {
    head_file.write(acknowledged);
    head_file.sync();
  }
  if (Index(database, id).lacks_lists_through() != Position{}) erase_index();
  purge_replaced(database, /*is_alone=*/true);
  load_through(last_position(database), progress);
  acknowledge();
  head_file.sync();
}

void Contents::erase_index() {
  index.reset();
  Writes writes(database);
  Index::erase(writes);
  writes.commit(Durability::kSynced);
  database.purge(std::array{KeyRange{Family::kIndex}}, /*is_alone=*/true);
}

void Contents::check_against(const Head& acknowledged, Position known) const {
  const Position last = last_position(database);
  if (const Position least = std::max(acknowledged.position, known); last < least) {
    throw damaged(
        fmt::format("it acknowledged {}, and holds {}", counted(number(least), "record"), number(last)));
  }
  const Tally tally = database.tally();
  if (const std::uint64_t made = std::max(tally.made, acknowledged.writes); tally.found < made)
    throw damaged(fmt::format("it made {}, and holds {}", counted(made, "write"), tally.found));
  RecordReader records(database);
  StoredTree tree(database);
  if (Frontier(tree, 0, number(acknowledged.position)).root() != acknowledged.root) {
    // Only the newest records are hashed for this, and the rest stand as subtrees.
    const std::uint64_t size = number(acknowledged.position);
    for (Position next{size - size % 64 + 1}; next <= acknowledged.position; next = next + 1) {
      const Hash leaf = leaf_of_line(records.line(next));
      if (!records.was_written_as(leaf))
        throw damaged(fmt::format("record {} is not as it was written", number(next)));
    }
    throw damaged(
        fmt::format("records 1 to {} are not those that it acknowledged", number(acknowledged.position)));
  }
}

void Contents::load_through(Position last, const Progress& progress) {
  if (!index) index.emplace(database, id);
  last = std::max(last, index->end());
  RecordReader records(database);
  for (head = index->end(); head.load() < last; head = head.load() + 1) {
    if (!why_read_only) tend_index();
    if (number(head.load()) % kProgressEvery == 0) progress("Indexing", number(head.load()), number(last));
    index_record(Record(records.line(head.load() + 1)));
  }
  StoredTree tree(database);
  frontier = Frontier(tree, 0, number(last));
  if (last != Position{}) recorded = Record(records.line(last)).recorded();
}

void Contents::index_record(const Record& record) {
  const Position position = index->end() + 1;
  const Identity event(record);
  const IdLookup lookup = find(event.source, event.id);
  if (record.position() != position || lookup.position ||
      index->add(lookup.slot, record.stream(), event.type, event.tags) != record.version()) {
    throw damaged(fmt::format("record {} is out of place", number(position)));
  }
  unsealed_bytes += record.line().size();
}

void Contents::tend_index() {
  index->extend_filter();
  const double fullness =
      std::max(static_cast<double>(unsealed_records()) / static_cast<double>(options.segment_records),
               static_cast<double>(unsealed_bytes) / static_cast<double>(options.segment_bytes));
  // Each commit pays its share, so that the last segment is unpacked well before this one is full.
  if (index->unpack(1.5 * fullness)) {
    head_file.sync();
    database.begin_flush();
  }
  if (fullness < 1) return;
  Writes writes(database);
  if (std::exchange(has_end_marker, false)) erase_end_marker(writes);
  index->seal(writes);
  unsealed_bytes = 0;
}

StoreOptions with_env(StoreOptions options) {
  if (options.env == nullptr) options.env = rocksdb::Env::Default();
  return options;
}

Fd hold(const std::string& directory, bool read_only) {
  if (!read_only) make_private_directory(directory);
  Fd held(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!held) throw system_error("cannot open " + directory);
  if (flock(held.get(), (read_only ? LOCK_SH : LOCK_EX) | LOCK_NB) != 0) {
    throw Error(Code::kUnavailable, "another process holds the store " + directory, Remedy::kEndOtherProcess,
                directory);
  }
  return held;
}

IdLookup Contents::find(std::string_view source, std::string_view event_id) const {
  return index->find_id(source, event_id, [&](Position position) {
    return (position <= head || position <= index->sealed()) &&
           has_identity(Record(RecordReader(database).line(position)), source, event_id);
  });
}

void Contents::acknowledge() {
  head_file.write({id, Position{frontier.size()}, frontier.root(), database.synced_writes()});
}

void Contents::commit(Writes& writes, Durability durability) {
  writes.commit(durability);
  if (durability == Durability::kSynced) head_file.write_count(database.synced_writes());
}

bool has_identity(const Record& record, std::string_view source, std::string_view id) {
  const Identity event(record);
  return event.id == id && event.source == source;
}

}  // namespace donelog::store
