#include "engine/proof/tree.h"

#include <bit>

namespace donelog {

Frontier::Frontier(Tree& tree, std::uint64_t begin, std::uint64_t end) : size_(end - begin) {
  while (begin < end) {
    const auto level = static_cast<unsigned>(std::bit_width(end - begin) - 1);
    edge_.push_back(tree.hash_of({level, begin >> level}));
    begin += std::uint64_t{1} << level;
  }
}

void Frontier::add(Hash hash, const SubtreeSink& completed, unsigned level) {
  std::uint64_t index = size_ >> level;
  size_ += std::uint64_t{1} << level;
  if (level > 0 && completed) completed({level, index}, hash);
  for (; index % 2 == 1; index /= 2) {
    hash = node_hash(edge_.back(), hash);
    edge_.pop_back();
    ++level;
    if (completed) completed({level, index / 2}, hash);
  }
  edge_.push_back(hash);
}

Hash Frontier::root() const {
  if (edge_.empty()) return sha256({});
  Hash hash = edge_.back();
  for (auto left = edge_.rbegin() + 1; left != edge_.rend(); ++left) hash = node_hash(*left, hash);
  return hash;
}

}  // namespace donelog
