#include "engine/proof/remnant.h"

#include <bit>

#include "engine/base/text.h"

namespace donelog {

std::string remnant_of(const Record& record, const Erasure& erasure, const ArchiveMark& mark) {
  std::vector<std::string_view> attributes;
  if (!mark.is_redacted) attributes = {"tags", "correlationid", "causationid"};
  if (!erasure.data.text.empty()) attributes.emplace_back("time");
  std::string line = stripped(record, erasure, attributes);
  mark_as_remnant(line, mark);
  return line;
}

void BlockDigest::add(const Record& remnant) {
  if (const Position start = start_of_block(remnant.position()); start != start_) {
    *this = {};
    start_ = start;
  }
  ++count_;
  hash_ = sha256({bytes_of(hash_), remnant.line()});
}

Voucher BlockDigest::voucher() const {
  return {start_, to_hex(bytes_of(hash_))};
}

void add_to_tree(Frontier& tree, std::string_view line, const Hash& leaf,
                 const Frontier::SubtreeSink& completed) {
  if (!is_remnant(line)) return tree.add(leaf, completed);
  const Record record(line);
  if (const ArchiveMark& mark = record.archive_mark(); mark.leaves > 0)
    tree.add(hash_in(record, mark.hash), completed, static_cast<unsigned>(std::countr_zero(mark.leaves)));
}

bool fits_after(const Record& record, std::uint64_t open_remnants) {
  if (!record.is_remnant()) return open_remnants == 0;
  const std::uint64_t leaves = record.archive_mark().leaves;
  const std::uint64_t position = number(record.position());
  if (leaves == 0) return position % kBlockRecords != 0;
  return leaves == open_remnants + 1 && std::has_single_bit(leaves) && position % leaves == 0;
}

}  // namespace donelog
