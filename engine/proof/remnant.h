#pragma once

// An archived record leaves a remnant in the store, with what the indexes are derived from. A leaf hash for
// each would double its size, so remnants come in whole subtrees that have one hash. No hash in the tree
// covers a remnant's own bytes, so a later event vouches for those of each block.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/proof/redaction.h"
#include "engine/proof/tree.h"

namespace donelog {

inline constexpr std::string_view kArchivalType = "donelog.archived";

// A block is an aligned subtree of so many records. No chunk of the store, and no subtree of remnants,
// crosses one.
inline constexpr std::uint64_t kBlockRecords = 64;

constexpr Position start_of_block(Position position) {
  return position - (number(position) - 1) % kBlockRecords;
}

// The data of an archival event. Its id is the name of the file, if it has any records.
struct Archival {
  std::string directory;
  std::uint64_t records = 0;
  std::vector<Voucher> remnants;
  std::vector<json::Raw> notes;
};
BOOST_DESCRIBE_STRUCT(Archival, (), (directory, records, remnants, notes))

// It keeps the event's tags, unless it is redacted, and its time if it keeps data.
std::string remnant_of(const Record& record, const Erasure& erasure, const ArchiveMark& mark);

// The digest of one block's remnants, which it is given in order.
class BlockDigest {
 public:
  void add(const Record& remnant);
  Voucher voucher() const;
  // Of the block so far.
  std::uint64_t count() const { return count_; }

 private:
  Position start_{};
  std::uint64_t count_ = 0;
  Hash hash_{};
};

// Adds the line that follows, and whose `leaf_of_line` is `leaf`. The tree stays behind while a subtree of
// remnants is under way.
void add_to_tree(Frontier& tree, std::string_view line, const Hash& leaf,
                 const Frontier::SubtreeSink& completed = {});

// Whether `record` can follow so many remnants whose subtree has not ended.
bool fits_after(const Record& record, std::uint64_t open_remnants);

}  // namespace donelog
