#pragma once

// What the commands that open and end attempts have in common.

#include <optional>
#include <string>

#include "cli/client/args/invocation.h"
#include "projections/tasks/commands/start.h"

namespace donelog::cli {

inline constexpr Flag kTeamFlag{
    .name = "team",
    .value = "NAME",
    .help = "Who works on it, which chooses its collector. Without it, the task's last team",
    .setting = true};
inline constexpr Flag kScheduleFlag{.name = "schedule-id",
                                    .value = "ID",
                                    .help = "The dispatch's schedule, which resolves the callback context"};
inline constexpr Flag kPidFlag{.name = "pid", .value = "PID", .help = "A process that works on it"};
inline constexpr Flag kDeadlineFlag{.name = "deadline",
                                    .value = "DURATION",
                                    .help = "Alert the collector once, if it has not ended in this time",
                                    .setting = true};
inline constexpr Flag kIdleFlag{
    .name = "idle",
    .value = "DURATION",
    .help = "Alert the collector once, if there is no output and no `beat` for this long",
    .setting = true};
inline constexpr Flag kTitleFlag{
    .name = "title", .value = "TEXT", .help = "What the task is, in up to 500 characters", .prose = true};
inline constexpr Flag kGroupFlag{
    .name = "group",
    .value = "NAME",
    .help = "A fan-out, whose successes share one wake once all of its members have ended"};
inline constexpr Flag kLogFlag{
    .name = "log",
    .value = "FILE",
    .help = "A file that the executor prints to. An ending other than done keeps its end"};
inline constexpr Flag kAttemptFlag{
    .name = "attempt",
    .value = "N",
    .help = "Without it: DONELOG_ATTEMPT if DONELOG_TASK names this task, else the latest"};
inline constexpr Flag kQuietAttemptFlag{
    .name = "no-wake",
    .help = "Send no wake for this attempt. Unless it is done, its ending still reaches the inbox"};
// A flag that gives a name. It may be empty.
std::string name_from(const Invocation& call, std::string_view flag);

// The task that the caller works on, for a command that was given none. Throws kInvalid if there is none.
std::string own_task(std::string_view command, std::string_view example);

// --attempt, else DONELOG_ATTEMPT if DONELOG_TASK names `task`. None means the latest.
std::optional<Attempt> attempt_of(const Invocation& call, const std::string& task);

// The process that --pid names. It warns if that has ended, or cannot be watched.
std::optional<ProcessId> process_of(Invocation& call);

// The start that the first argument and the flags above ask for, with no process yet.
Start start_of(const Invocation& call);

// For `Start::masks`: the secrets among our variables, and among those of `process`.
std::string masks_of(const std::optional<ProcessId>& process = {});

// Warns if an earlier attempt still runs, or if this one ends a chain of wakes.
void warn_about(Invocation& call, const Start& start, const Running& running);

}  // namespace donelog::cli
