#pragma once

// What the commands that open and end attempts have in common.

#include <optional>
#include <string>

#include "cli/client/args/invocation.h"
#include "projections/tasks/commands/start.h"

namespace donelog::cli {

inline constexpr Flag kTeamFlag{.name = "team", .value = "NAME", .help = "Who works on it", .setting = true};
inline constexpr Flag kScheduleFlag{.name = "schedule-id",
                                    .value = "ID",
                                    .help = "The dispatch's schedule, which resolves the callback context"};
inline constexpr Flag kPidFlag{.name = "pid", .value = "PID", .help = "A process that works on it"};
inline constexpr Flag kDeadlineFlag{.name = "deadline",
                                    .value = "DURATION",
                                    .help = "Alert the collector once, if it has not ended in this time",
                                    .setting = true};
inline constexpr Flag kQuietAttemptFlag{
    .name = "no-wake",
    .help = "Send no wake for this attempt. Unless it is done, its ending still reaches the inbox"};
// --attempt, else DONELOG_ATTEMPT if DONELOG_TASK names `task`. None means the latest.
std::optional<Attempt> attempt_of(const Invocation& call, const std::string& task);

// The process that --pid names. It warns if that has ended, or cannot be watched.
std::optional<ProcessId> process_of(Invocation& call);

// The start that the first argument and the flags above ask for, with no process yet.
Start start_of(const Invocation& call);

// Warns if an earlier attempt still runs, or if this one ends a chain of wakes.
void warn_about(Invocation& call, const Start& start, const Running& running);

}  // namespace donelog::cli
