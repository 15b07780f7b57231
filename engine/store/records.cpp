#include "engine/store/records.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/proof/base64.h"
#include "engine/proof/remnant.h"
#include "engine/store/bytes.h"

namespace donelog::store {
namespace {

constexpr std::string_view kChunkPrefix = "r";
constexpr std::string_view kEndMarker = "z";
constexpr std::size_t kChunkBytes = 32 * 1024;
constexpr std::size_t kSaltBytes = 12;
constexpr std::size_t kSaltCharacters = kSaltBytes / 3 * 4;
constexpr std::size_t kSaltsAtOnce = 21;
// Subtrees of 64 leaves and up cost a byte a record. All of them would cost 64.
constexpr unsigned kLowestStoredLevel = 6;

std::string key_of(Subtree subtree) {
  return numbered_key(std::string{'m', static_cast<char>(subtree.level)}, subtree.index);
}

Error missing(Position position) {
  return damaged(fmt::format("record {} is missing", number(position)));
}

}  // namespace

std::string key_of_chunk(Position last) {
  return numbered_key(kChunkPrefix, number(last));
}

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

std::string_view RecordReader::fingerprint() const {
  const std::size_t from_end = (number(last_) - number(next_) + 2) * kFingerprintBytes;
  return fingerprints_.substr(fingerprints_.size() - from_end, kFingerprintBytes);
}

std::string_view RecordReader::checked_line(Position position) {
  const std::string_view found = line(position);
  if (!was_written_as(leaf_of_line(found)))
    throw damaged(fmt::format("record {} is not as it was written", number(position)));
  return found;
}

void RecordReader::load_chunk(Position position) {
  const bool follows = last_ != Position{} && position == last_ + 1;
  last_ = {};
  const bool found = follows ? chunks_.next() : chunks_.seek(key_of_chunk(position));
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

void ChunkWriter::end_line(std::string_view fingerprint, bool ends_subtree) {
  lines_ += '\n';
  fingerprints_ += fingerprint.substr(0, kFingerprintBytes);
  last_ = last_ + 1;
  if ((lines_.size() >= kChunkBytes && ends_subtree) || number(last_) % kBlockRecords == 0) close_chunk();
}

void ChunkWriter::close_chunk() {
  if (lines_.empty()) return;
  lines_.append(fingerprints_).append(1, static_cast<char>(fingerprints_.size() / kFingerprintBytes));
  writes_.put(Family::kRecords, key_of_chunk(last_), lines_);
  lines_.clear();
  fingerprints_.clear();
}

void RecordWriter::add(std::string_view stream, Version version, std::string_view recorded,
                       std::string_view event) {
  if (salts_.empty()) salts_ = to_base64(random_bytes(kSaltsAtOnce * kSaltBytes));
  std::string& lines = chunks_.lines();
  const std::size_t start = lines.size();
  append_record(lines, chunks_.last() + 1, stream, version, recorded, event);
  add_salt(lines, std::string_view(salts_).substr(salts_.size() - kSaltCharacters));
  salts_.resize(salts_.size() - kSaltCharacters);
  const std::string_view line = std::string_view(lines).substr(start);
  end_line(line, leaf_hash(line));
}

void RecordWriter::add(std::string_view line, const Hash& leaf) {
  chunks_.lines() += line;
  end_line(line, leaf);
}

void RecordWriter::end_line(std::string_view line, const Hash& leaf) {
  add_to_tree(frontier_, line, leaf,
              [this](Subtree subtree, const Hash& hash) { put_subtree(writes_, subtree, hash); });
  chunks_.end_line(bytes_of(leaf), /*ends_subtree=*/frontier_.size() > number(chunks_.last()));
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
  const auto hash = find(subtree);
  if (!hash)
    throw damaged(
        fmt::format("record {} is within a subtree of remnants", (subtree.index + 1) << subtree.level));
  return *hash;
}

std::optional<Hash> StoredTree::find(Subtree subtree) {
  const std::uint64_t before = subtree.index << subtree.level;
  const std::uint64_t leaves = std::uint64_t{1} << subtree.level;
  if (!is_stored(subtree)) {
    RecordReader records(database_);
    Frontier frontier;
    for (std::uint64_t i = 1; i <= leaves; ++i) {
      const std::string_view line = records.line(Position{before + i});
      add_to_tree(frontier, line, leaf_of_line(line));
    }
    return frontier.size() == leaves ? std::optional(frontier.root()) : std::nullopt;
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
