#pragma once

// What the commands that open and end attempts have in common.

#include <optional>
#include <string>

#include "cli/client/args/invocation.h"
#include "projections/tasks/tasks.h"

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
inline constexpr Flag kPatienceFlag{
    .name = "patience",
    .value = "DURATION",
    .help = "How long to wait for the owner, before saving the ending in unrecorded/",
    .fallback = "10s",
    .setting = true};

// --attempt, else DONELOG_ATTEMPT if DONELOG_TASK names `task`. None means the latest.
std::optional<Attempt> attempt_of(const Invocation& call, const std::string& task);

// The process that --pid names. It warns if that has ended, or cannot be watched.
std::optional<ProcessId> process_of(Invocation& call);

// The start that the first argument and the flags above ask for, with no process yet.
Start start_of(const Invocation& call);

// Warns if an earlier attempt still runs, or if this one ends a chain of wakes.
void warn_about(Invocation& call, const Start& start, const Running& running);

// Each records an ending, on a connection that is not yet made. If the log is out of reach it saves the
// request, and throws kUnavailable with what it could and could not do. The command declares kPatienceFlag.
// A finish in a sandbox goes through the `run` around it.
Finished record_or_save(Invocation& call, const Finish& finish);
Finished record_or_save(Invocation& call, const Exited& exited);

}  // namespace donelog::cli
