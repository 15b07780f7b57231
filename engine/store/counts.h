#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "engine/log/filter.h"
#include "engine/store/contents.h"

namespace donelog::store {

// Counts the matches of filters, and remembers how many lay between the positions that it was asked about. A
// filter that joins several lists has to walk them, and so walks each stretch once, however many cursors lag
// by it and however often their lag is read. Any thread may use it.
class Counts {
 public:
  // Up to the head.
  std::uint64_t after(const Contents& contents, const Filter& filter, Position position);

  // For when stored records have changed.
  void forget();

 private:
  struct Marks {
    std::mutex mutex;
    std::map<Position, std::int64_t> ranks;  // Any two differ by the matches between their positions.
  };
  std::shared_ptr<Marks> marks_of(const Filter& filter);

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Marks>> by_filter_;
};

}  // namespace donelog::store
