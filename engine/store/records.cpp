#include "engine/store/records.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/proof/redaction.h"
#include "engine/store/bytes.h"
#include "engine/store/stored_state.h"

namespace donelog::store {
namespace {

constexpr std::string_view kChunkPrefix = "r";
constexpr std::string_view kPurgePrefix = "p";
constexpr std::string_view kPurgeEnd = "q";
constexpr std::string_view kHadTags = "tags";
constexpr std::string_view kEndMarker = "z";
constexpr std::size_t kChunkBytes = 32 * 1024;
constexpr std::size_t kChunkRecords = 64;
// The start of each leaf's hash is kept, so that an edited record can be named and not only its subtree.
constexpr std::size_t kFingerprintBytes = 2;
// Subtrees of 64 leaves and up cost a byte a record. All of them would cost 64.
constexpr unsigned kLowestStoredLevel = 6;

std::string key_of(Subtree subtree) {
  return numbered_key(std::string{'m', static_cast<char>(subtree.level)}, subtree.index);
}

Error missing(Position position) {
  return damaged(fmt::format("record {} is missing", number(position)));
}

}  // namespace

Position last_position(const Database& database) {
  Entries chunks = database.entries(Family::kRecords);
  if (!chunks.seek_before(numbered_key(kChunkPrefix, UINT64_MAX))) return {};
  return Position{number_in_key(chunks.key())};
}

std::string_view RecordReader::line(Position position) {
  if (position < next_ || position > last_) load_chunk(position);
  for (; next_ < position; next_ = next_ + 1) take_line(lines_);
  next_ = next_ + 1;
  const std::string_view line = take_line(lines_);
  if (line.empty()) throw missing(position);
  return line;
}

bool RecordReader::was_written_as(const Hash& leaf) const {
  const std::size_t from_end = (number(last_) - number(next_) + 2) * kFingerprintBytes;
  return bytes_of(leaf).starts_with(fingerprints_.substr(fingerprints_.size() - from_end, kFingerprintBytes));
}

void RecordReader::load_chunk(Position position) {
  const bool follows = last_ != Position{} && position == last_ + 1;
  last_ = {};
  const bool found = follows ? chunks_.next() : chunks_.seek(numbered_key(kChunkPrefix, number(position)));
  if (!found || !chunks_.key().starts_with(kChunkPrefix) || chunks_.value().empty()) throw missing(position);

  const std::string_view chunk = chunks_.value();
  const std::size_t count = static_cast<unsigned char>(chunk.back());
  const std::size_t trailer = count * kFingerprintBytes + 1;
  const Position last{number_in_key(chunks_.key())};
  if (trailer > chunk.size() || position + count <= last) throw missing(position);
  lines_ = chunk.substr(0, chunk.size() - trailer);
  fingerprints_ = chunk.substr(lines_.size(), trailer - 1);
  next_ = last - count + 1;
  last_ = last;
}

void RecordWriter::add(std::string_view stream, Version version, std::string_view recorded,
                       std::string_view event) {
  const std::size_t start = lines_.size();
  append_record(lines_, Position{frontier_.size() + 1}, stream, version, recorded, event);
  end_line(leaf_hash(std::string_view(lines_).substr(start)));
}

void RecordWriter::add(std::string_view line, const Hash& leaf) {
  lines_ += line;
  end_line(leaf);
}

void RecordWriter::end_line(const Hash& leaf) {
  lines_ += '\n';
  fingerprints_.append(leaf.data(), kFingerprintBytes);
  frontier_.add(leaf, [this](Subtree subtree, const Hash& hash) { put_subtree(writes_, subtree, hash); });
  if (lines_.size() >= kChunkBytes || frontier_.size() % kChunkRecords == 0) close_chunk();
}

void RecordWriter::close_chunk() {
  if (lines_.empty()) return;
  lines_.append(fingerprints_).append(1, static_cast<char>(fingerprints_.size() / kFingerprintBytes));
  writes_.put(Family::kRecords, numbered_key(kChunkPrefix, frontier_.size()), lines_);
  lines_.clear();
  fingerprints_.clear();
}

void replace_lines(const Database& database, Writes& writes, const std::map<Position, std::string>& lines,
                   bool had_tags) {
  Entries chunks = database.entries(Family::kRecords);
  for (auto next = lines.begin(); next != lines.end();) {
    if (!chunks.seek(numbered_key(kChunkPrefix, number(next->first)))) throw missing(next->first);
    const Position last{number_in_key(chunks.key())};
    std::string_view old = chunks.value();
    std::string chunk;
    while (next != lines.end() && next->first <= last) {
      const std::string_view line = take_line(old);
      chunk.append(Record(line).position() == next->first ? (next++)->second : line).append(1, '\n');
    }
    writes.put(Family::kRecords, chunks.key(), chunk.append(old));
    writes.put(Family::kIndex, std::string(kPurgePrefix).append(chunks.key()), had_tags ? kHadTags : "");
  }
}

bool awaits_purge(const Database& database) {
  Entries notes = database.entries(Family::kIndex);
  return notes.seek(kPurgePrefix) && notes.key().starts_with(kPurgePrefix);
}

void purge_replaced(Database& database) {
  std::vector<std::string> notes;
  bool had_tags = false;
  database.scan(Family::kIndex, kPurgePrefix, kPurgeEnd, [&](std::string_view key, std::string_view value) {
    notes.emplace_back(key);
    had_tags = had_tags || value == kHadTags;
    return true;
  });
  // A cursor may have kept an error that quoted the record. Projections hold no payloads, and are large.
  if (!notes.empty()) database.purge(Family::kState, stored_key(""), stored_key(kProjectionKeys));
  if (had_tags) database.purge(Family::kIndex, "", "\xFF");
  for (const std::string& note : notes) {
    const std::string chunk = note.substr(kPurgePrefix.size());
    database.purge(Family::kRecords, chunk, chunk);
    Writes writes(database);
    writes.erase(Family::kIndex, note);
    writes.commit(Durability::kLazy);
  }
}

bool is_stored(Subtree subtree) {
  return subtree.level >= kLowestStoredLevel;
}

void put_subtree(Writes& writes, Subtree subtree, const Hash& hash) {
  if (is_stored(subtree)) writes.put(Family::kIndex, key_of(subtree), bytes_of(hash));
}

void put_end_marker(Writes& writes) {
  writes.put(Family::kRecords, kEndMarker, {});
}

void erase_end_marker(Writes& writes) {
  writes.erase(Family::kRecords, kEndMarker);
}

Hash StoredTree::hash_of(Subtree subtree) {
  const std::uint64_t before = subtree.index << subtree.level;
  const std::uint64_t leaves = std::uint64_t{1} << subtree.level;
  if (!is_stored(subtree)) {
    RecordReader records(database_);
    Frontier frontier;
    while (frontier.size() < leaves)
      frontier.add(leaf_of_line(records.line(Position{before + frontier.size() + 1})));
    return frontier.root();
  }
  const auto stored = database_.get(Family::kIndex, key_of(subtree));
  Hash hash;
  if (!stored || stored->size() != hash.size()) {
    throw damaged(fmt::format("the hash of records {} to {} is missing", before + 1, before + leaves));
  }
  std::ranges::copy(*stored, hash.begin());
  return hash;
}

}  // namespace donelog::store
