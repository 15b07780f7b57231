#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>

#include "engine/base/file.h"

namespace donelog::cli {

struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;
};

// Counts how often each digest has been seen, in a fixed amount of memory. It is a hash table whose full
// buckets overflow into ever larger tables in a nameless file.
class Tally {
 public:
  // The file is made in `directory`, once it is needed. A bucket takes 192 bytes, and holds 16 digests.
  explicit Tally(std::string directory, std::uint64_t buckets_in_memory = 128 * 1024);

  // Returns the new count. Throws kUnavailable if the file cannot be written.
  std::uint32_t add(const Digest& digest);

 private:
  struct Bucket {
    std::array<std::uint64_t, 16> marks;
    std::array<std::uint32_t, 16> counts;

    // Nothing if there is no room for a new mark.
    std::optional<std::uint32_t> add(std::uint64_t mark);
  };

  std::uint32_t add_on_disk(const Digest& digest);

  std::string directory_;
  std::uint64_t buckets_in_memory_;
  // From calloc, which leaves pages untouched until they are used.
  std::unique_ptr<Bucket[], decltype(&std::free)> buckets_;
  Fd file_;
};

}  // namespace donelog::cli
