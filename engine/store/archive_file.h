#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/log/record.h"

namespace donelog::store {

inline constexpr std::string_view kArchiveSuffix = ".jsonl.zst";
// More than a file holds unpacked.
inline constexpr std::size_t kMostArchiveFileBytes = 128 * 1024 * 1024;

// Records in the order of their positions, as JSON Lines in Zstandard frames. Frames are short and end with a
// line, so that a record can be read or replaced without the rest. Each call throws kDamaged if it meets
// anything else.
class ArchiveFile {
 public:
  static std::string compress(std::string_view lines);

  explicit ArchiveFile(std::string bytes);

  // The line lasts until the next call. Asking in order is fastest.
  std::optional<std::string_view> find(Position position);
  void each_line(const std::function<void(std::string_view line)>& visit);
  // The file's bytes with these in the place of some of its lines.
  std::string with_lines(const std::map<Position, std::string>& lines);

 private:
  // Leaves the frame that would have it unpacked.
  void seek(Position position);
  void unpack(std::size_t frame);

  std::string bytes_;
  std::vector<std::size_t> starts_;  // Of the frames, and then the end.
  std::size_t frame_ = SIZE_MAX;
  std::map<Position, std::string> lines_;  // Of that frame.
};

}  // namespace donelog::store
