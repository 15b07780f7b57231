#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/proof/redaction.h"
#include "engine/proof/tree.h"

namespace donelog {

// Checks a log's lines from the first, whether they come from a store or an export, and hashes them.
// It needs memory only for stubs. Each fault throws kDamaged, and names the position.
class RecordCheck {
 public:
  // Checks that `line` is the next record and that time has not gone back, and returns its leaf hash.
  Hash add(std::string_view line, const Frontier::SubtreeSink& completed = {});
  // Call it after the last line. It checks that a redaction event has vouched for every stub.
  void finish() const;

  const Frontier& tree() const { return tree_; }
  std::uint64_t stubs() const { return remotes_; }
  // The stubs that no event has vouched for so far.
  std::vector<StubDigest> unvouched() const;

 private:
  Frontier tree_;
  Time recorded_ = Time::min();
  std::uint64_t remotes_ = 0;
  std::map<Position, std::string> unvouched_;
};

}  // namespace donelog
