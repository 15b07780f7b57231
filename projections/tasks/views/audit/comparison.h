#pragma once

// How the endings of a window reached the log while the old system's marker files ran beside it.

#include <functional>

#include "engine/base/progress.h"
#include "engine/log/log.h"
#include "projections/tasks/views/audit/audit_report.h"

namespace donelog {

enum class Witness {
  kBoth,
  kOnlyFile,
  kOnlyFinish,
  kMissed,  // Nothing told the old system, as of a death. Or its file has lain unhandled for an hour.
};
constexpr auto names_of(Witness /*unused*/) {
  return std::to_array<std::string_view>({"both", "only_file", "only_finish", "missed"});
}

struct ComparedEnding {
  Witness kind{};
  std::string task;
  Position position{};
  Time time;
  TaskState state{};
};
BOOST_DESCRIBE_STRUCT(ComparedEnding, (), (kind, task, position, time, state))

struct Comparison {
  std::uint64_t both = 0;
  std::uint64_t only_file = 0;
  std::uint64_t only_finish = 0;
  std::uint64_t missed = 0;
};
BOOST_DESCRIBE_STRUCT(Comparison, (), (both, only_file, only_finish, missed))

// `list` gets up to the query's limit of each kind, by position. It throws as `audit` does.
Comparison compare(Log& log, const AuditQuery& query, const std::function<void(const ComparedEnding&)>& list,
                   const Progress& progress = no_progress);

}  // namespace donelog
