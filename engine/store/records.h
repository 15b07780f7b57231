#pragma once

// Records are stored in chunks of consecutive lines, since RocksDB's cost is mostly per key.

#include <optional>
#include <string>
#include <string_view>

#include "engine/log/record.h"
#include "engine/proof/tree.h"
#include "engine/store/database.h"

namespace donelog::store {

// The start of each leaf's hash is kept, so that an edited record can be named and not only its subtree.
inline constexpr std::size_t kFingerprintBytes = 2;

std::string key_of_chunk(Position last);

// The position of the newest record in the database, or 0.
Position last_position(const Database& database);

// Reads records as they were when it was made. Reading in ascending order is fastest.
class RecordReader {
 public:
  explicit RecordReader(const Database& database) : chunks_(database.entries(Family::kRecords)) {}

  // The line, without its newline, until the next call. Throws kDamaged if the record is not there.
  std::string_view line(Position position);
  // Whether the line that was last read had this leaf hash when it was written.
  bool was_written_as(const Hash& leaf) const { return bytes_of(leaf).starts_with(fingerprint()); }
  std::string_view fingerprint() const;
  // `line`, which also throws kDamaged if it is not as it was written.
  std::string_view checked_line(Position position);
  // The ends of the chunk that was last read.
  Position chunk_start() const { return last_ - fingerprints_.size() / kFingerprintBytes + 1; }
  Position chunk_end() const { return last_; }

 private:
  void load_chunk(Position position);

  Entries chunks_;
  std::string_view lines_;  // Those of the current chunk, from `next_` through `last_`.
  std::string_view fingerprints_;
  Position next_{1};
  Position last_{};
};

// Adds consecutive lines to a batch of writes.
class ChunkWriter {
 public:
  ChunkWriter(Writes& writes, Position before) : writes_(writes), last_(before) {}

  Position last() const { return last_; }
  // Append a line to this, and then end it. A subtree of remnants stays in one chunk, so that damage takes
  // all of it or none.
  std::string& lines() { return lines_; }
  void end_line(std::string_view fingerprint, bool ends_subtree);
  // Call this after the last one.
  void close_chunk();

 private:
  Writes& writes_;
  Position last_;
  std::string lines_;
  std::string fingerprints_;
};

// Adds records to a batch of writes, and with them the parts of the tree that they complete.
class RecordWriter {
 public:
  RecordWriter(Writes& writes, Frontier& frontier)
      : writes_(writes), frontier_(frontier), chunks_(writes, Position{frontier.size()}) {}

  // Adds the record that comes next in the tree.
  void add(std::string_view stream, Version version, std::string_view recorded, std::string_view event);
  // The same for a line from another store.
  void add(std::string_view line, const Hash& leaf);
  // Call this after the last one.
  void close_chunk() { chunks_.close_chunk(); }

 private:
  void end_line(std::string_view line, const Hash& leaf);

  Writes& writes_;
  Frontier& frontier_;
  ChunkWriter chunks_;
  std::string salts_;  // Yet to be used.
};

// Adds a subtree's hash, if it is of a level that is stored.
void put_subtree(Writes& writes, Subtree subtree, const Hash& hash);
bool is_stored(Subtree subtree);

// Adds a key that sorts after every chunk. A table that holds it overlaps each later one, so RocksDB merges
// the small tables of short runs, where it would otherwise keep them all.
void put_end_marker(Writes& writes);
// Once tables are as large as a segment, merging them would only compress them again.
void erase_end_marker(Writes& writes);

// The tree over the stored records. Only its upper levels are stored; the rest is hashed from the records.
class StoredTree final : public Tree {
 public:
  explicit StoredTree(const Database& database) : database_(database) {}
  Hash hash_of(Subtree subtree) override;
  // Nothing if it lies within a subtree of remnants.
  std::optional<Hash> find(Subtree subtree);

 private:
  const Database& database_;
};

}  // namespace donelog::store
