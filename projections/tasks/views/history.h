#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/log/log.h"

namespace donelog {

// One step of a task's past, in words. An executor's text in it is quoted, printable and cut short.
struct HistoryLine {
  Position position{};
  Time time;
  std::string type;
  std::string text;
  std::optional<bool> missing;  // Only its remnant could be read.
};
BOOST_DESCRIBE_STRUCT(HistoryLine, (), (position, time, type, text, missing))

// Where the task first had a result with this digest.
using ContentFinder = std::function<std::optional<Position>(const std::string& sha256)>;

// The last 1,000 records of a task's stream through `to`, in words. In a fleet, each names its machine.
// `has_schedules` is as in `Summary`. `edit` may change each piece of free text before it is quoted.
std::vector<HistoryLine> history_of(Log& log, const std::string& task, bool has_schedules,
                                    Position to = kLastPosition, const ContentFinder& find_content = {},
                                    const std::function<void(std::string&)>& edit = {});

}  // namespace donelog
