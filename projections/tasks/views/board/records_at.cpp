#include "projections/tasks/views/board/records_at.h"

#include <algorithm>

namespace donelog {

void for_each_record_at(Log& log, std::span<const Position> positions,
                        const std::function<void(const Record&)>& visit) {
  // Passing over so many records costs about as much as another read.
  constexpr std::uint64_t kLongestGap = 100;
  while (!positions.empty()) {
    std::size_t count = 1;
    while (count < positions.size() && positions[count] <= positions[count - 1] + kLongestGap) ++count;
    const std::span<const Position> run = positions.first(count);
    for_each_record(log, {.from = run.front(), .to = run.back(), .archive = ArchiveUse::kNone},
                    [&](const Record& record) {
                      if (std::ranges::binary_search(run, record.position())) visit(record);
                    });
    positions = positions.subspan(count);
  }
}

}  // namespace donelog
