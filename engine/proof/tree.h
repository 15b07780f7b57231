#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "engine/proof/hash.h"

namespace donelog {

// A complete subtree: the 2^level leaves from leaf number `index << level`, counting from 0.
struct Subtree {
  unsigned level = 0;
  std::uint64_t index = 0;
};

// An RFC 6962 Merkle tree that only grows.
class Tree {
 public:
  virtual ~Tree() = default;

  // The subtree must lie within the tree.
  virtual Hash hash_of(Subtree subtree) = 0;
};

// The right edge of a tree: all that is needed to extend it and to know its root.
class Frontier {
 public:
  using SubtreeSink = std::function<void(Subtree, const Hash&)>;

  Frontier() = default;
  // The edge over the leaves from `begin` up to `end`. `begin` must be where RFC 6962 splits a tree, or 0.
  Frontier(Tree& tree, std::uint64_t begin, std::uint64_t end);

  // Adds a leaf, or a whole subtree of `level` that starts here, and tells `completed` of each subtree above
  // the leaves that this completes.
  void add(Hash hash, const SubtreeSink& completed = {}, unsigned level = 0);

  std::uint64_t size() const { return size_; }
  Hash root() const;

 private:
  std::uint64_t size_ = 0;
  std::vector<Hash> edge_;  // A hash for each set bit of the size, highest first.
};

}  // namespace donelog
