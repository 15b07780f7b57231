#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/proof/remnant.h"
#include "engine/proof/tree.h"

namespace donelog {

// Checks a log's lines from the first, whether they come from a store or an export, and hashes them.
// It needs memory only for what awaits its voucher. Each fault throws kDamaged, and names the position.
class RecordCheck {
 public:
  // Checks that `line` is the next record and that time has not gone back, and returns its leaf hash.
  Hash add(std::string_view line, const Frontier::SubtreeSink& completed = {});
  // Call it after the last line. It checks that an event has vouched for every stub and remnant.
  void finish() const;

  // A stub from the archive needs a voucher too.
  void add_stub(const Record& stub);

  std::uint64_t size() const { return size_; }
  // It is short of `size` within a subtree of remnants.
  const Frontier& tree() const { return tree_; }
  std::uint64_t stubs() const { return stubs_; }
  // The stubs and the blocks of remnants that no event has vouched for so far, and how many records those
  // are.
  Redaction unvouched() const;
  std::uint64_t unvouched_records() const;

 private:
  Frontier tree_;
  std::uint64_t size_ = 0;
  Time recorded_ = Time::min();
  std::uint64_t stubs_ = 0;
  BlockDigest block_;
  std::map<Position, std::string> unvouched_stubs_;
  std::map<Position, BlockDigest> unvouched_blocks_;
};

}  // namespace donelog
