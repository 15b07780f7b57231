#include "engine/store/replacement.h"

#include <algorithm>

#include "engine/proof/remnant.h"
#include "engine/store/bytes.h"
#include "engine/store/records.h"
#include "engine/store/stored_state.h"

namespace donelog::store {
namespace {

constexpr std::string_view kNotes = "p";
constexpr std::string_view kPastNotes = "q";
constexpr std::string_view kIndexNote = "ptags";
constexpr std::string_view kOnlyRecords = "records";

using Line = Replacements::const_iterator;

Line end_of_block(const Replacements& lines, Line line) {
  return lines.lower_bound(start_of_block(line->first) + kBlockRecords);
}

// Writes anew the chunks of one block that hold these lines, and those between. Returns their last position.
Position rewrite(RecordReader& old, Writes& writes, Line next, Line end) {
  old.line(next->first);
  ChunkWriter chunks(writes, old.chunk_start() - 1);
  for (Position at = old.chunk_start(); next != end || at <= old.chunk_end(); at = at + 1) {
    std::string_view line = old.line(at);
    if (at == old.chunk_end()) writes.erase(Family::kRecords, key_of_chunk(at));
    const bool is_replaced = next != end && next->first == at;
    if (is_replaced) line = (next++)->second;
    const Record record(line);
    chunks.lines() += line;
    // A stub has the leaf of its original, and so the same fingerprint.
    is_replaced&& record.is_remnant()
        ? chunks.end_line(bytes_of(leaf_of(record)), record.archive_mark().leaves > 0)
        : chunks.end_line(old.fingerprint(), !record.is_remnant() || record.archive_mark().leaves > 0);
  }
  chunks.close_chunk();
  return chunks.last();
}

}  // namespace

void replace_lines(const Database& database, Writes& writes, const Replacements& lines, Traces traces) {
  RecordReader old(database);
  for (auto next = lines.begin(); next != lines.end();) {
    const auto end = end_of_block(lines, next);
    const Position last = rewrite(old, writes, std::exchange(next, end), end);
    writes.put(Family::kIndex, std::string(kNotes) + key_of_chunk(last),
               traces.in_cursors ? "" : kOnlyRecords);
  }
  if (!traces.in_index) return;
  writes.put(Family::kIndex, kIndexNote, {});
  // The MANIFEST has the first and the last key of each table, and neither may be a tag.
  writes.erase(Family::kIndex, "a");
  writes.put(Family::kIndex, "z", {});
}

std::vector<Voucher> vouchers_for_remnants(const Database& database, const Replacements& lines,
                                           Position head) {
  RecordReader old(database);
  std::vector<Voucher> vouchers;
  for (auto next = lines.begin(); next != lines.end();) {
    const auto end = end_of_block(lines, next);
    if (std::none_of(next, end, [](const auto& line) { return Record(line.second).is_remnant(); })) {
      next = end;
      continue;
    }
    BlockDigest digest;
    const Position start = start_of_block(next->first);
    for (Position at = start; at < start + kBlockRecords && at <= head; at = at + 1) {
      const Record record(next != end && next->first == at ? (next++)->second : old.checked_line(at));
      if (record.is_remnant()) digest.add(record);
    }
    vouchers.push_back(digest.voucher());
  }
  return vouchers;
}

bool awaits_purge(const Database& database) {
  Entries notes = database.entries(Family::kIndex);
  return notes.seek(kNotes) && notes.key().starts_with(kNotes);
}

bool purge_replaced(Database& database, bool is_alone) {
  Writes done(database);
  std::vector<KeyRange> ranges;
  Traces traces;
  database.scan(Family::kIndex, kNotes, kPastNotes, [&](std::string_view key, std::string_view value) {
    done.erase(Family::kIndex, key);
    if (key == kIndexNote) return traces.in_index = true;
    traces.in_cursors = traces.in_cursors || value != kOnlyRecords;
    const Position last{number_in_key(key)};
    if (ranges.empty() || number(last) > number_in_key(ranges.back().last) + kLeapRecords)
      ranges.push_back({Family::kRecords, key_of_chunk(start_of_block(last))});
    ranges.back().last = key_of_chunk(last);
    return true;
  });
  if (ranges.empty()) return true;
  if (traces.in_cursors) ranges.push_back({Family::kState, stored_key(""), stored_key(kProjectionKeys)});
  if (traces.in_index) ranges.push_back({Family::kIndex});
  if (!database.purge(ranges, is_alone)) return false;
  done.commit(Durability::kLazy);
  return true;
}

}  // namespace donelog::store
