#pragma once

// Task state holds no free text, so that is read from the log here.

#include <map>
#include <optional>
#include <string>

#include "engine/log/local_log.h"
#include "projections/tasks/model/task.h"
#include "projections/tasks/views/status.h"

namespace donelog {

struct EndingText {
  std::string reason;
  std::optional<std::string> report;
  EndingDetails details;
};

// `ending` with the positions of its texts as they are known now. Another store's start, or the ending that
// it reopens, may have arrived after it.
Ending with_texts_located(const Task& task, Ending ending);

// The `data` of the result that came with the ending at `position`.
json::Raw data_of_result(Log& log, Position position);

// Reads the texts of one task's endings. Past 16 MiB it cuts the rest short, and leaves out their data and
// output, so that an answer fits in memory.
class TextReader {
 public:
  // `brief` is as in `StatusQuery`.
  explicit TextReader(LocalLog& log, bool brief = false) : log_(log), brief_(brief) {}

  EndingText read(const Ending& ending);
  EndingDetails read(const Run& run);

 private:
  std::string line_of(Position position) const;
  bool has_room(std::size_t bytes);
  void read_start(Position position, EndingDetails& details);
  void read_details(const Ending& ending, Position position, EndingDetails& details);

  LocalLog& log_;
  bool brief_;
  std::size_t bytes_ = 0;
  std::map<Position, std::string> ending_lines_;  // An ending and its result, which one read gives.
};

}  // namespace donelog
