#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/args/payload.h"
#include "cli/client/attempts/ask_or_save.h"
#include "cli/client/attempts/attempts.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "engine/log/event.h"
#include "projections/tasks/context_file.h"

namespace donelog::cli {
namespace {

// The owner has the last word, but what plainly cannot fit should not create a store.
void check_size(const Finish& finish) {
  const std::size_t bytes = finish.reason.size() + finish.report.size() + finish.data.text.size();
  if (bytes < kMaxEventBytes) return;
  throw Error(Code::kInvalid, fmt::format("the result is {} bytes, over an event's limit of 1 MiB", bytes),
              "Keep a large payload in a file, and name it with --report.");
}

std::string describe(const Finished& finished) {
  return fmt::format("{} {} {} (attempt {}, position {}).{}", printable(finished.task),
                     finished.duplicate ? "had already ended as" : "ended as", name_of(finished.state),
                     number(finished.attempt), number(finished.position),
                     finished.duplicate ? " This repeat owes no wake." : "");
}

// A context only labels the ending, so no fault in it stops the command.
std::string schedule_id_of(Invocation& call) {
  try {
    return call.parsed("context", [](const std::string& path) { return schedule_id_in(absolute_path(path)); })
        .value_or("");
  } catch (const Error& error) {
    call.out().warn(Error(error.code(), error.what(), "The ending is recorded without it."));
    return {};
  }
}

std::string task_of(const Invocation& call) {
  const std::string& first = call.arguments()[0];
  if (call.arguments().size() > 1) return first;
  try {
    parse_ending(first);
  } catch (const Error&) {
    throw Error(Code::kInvalid, "finish is missing its STATE",
                "Usage: donelog finish [TASK] STATE [FLAGS]. See `donelog finish --help`.");
  }
  return own_task("finish", "finish task-42 " + lower_case(first));
}

Exit run(Invocation& call) {
  const std::string task = task_of(call);
  check_task_id(task);
  const TaskState state = parse_ending(call.arguments().back());
  const Finish finish{
      .id = fresh_id(),
      .task = task,
      .state = state,
      .reason = repair_utf8(call.text("reason").value_or("")),
      .report = repair_utf8(call.text("report").value_or("")),
      .data = call.parsed("data", read_payload).value_or(json::Raw{}),
      .attempt = attempt_of(call, task),
      .wake = !call.is_on("no-wake"),
      .schedule_id = schedule_id_of(call),
      .outlived_run = !call.text("attempt") && attempt_outlived_run() ? std::optional(true) : std::nullopt,
      .team = name_from(call, "team"),
      .directory = repair_utf8(working_directory_if_any()),
      .masks = state == TaskState::kDone ? "" : masks_of()};
  check_size(finish);

  const Finished finished = ask_or_save(call, kFinishRoute, finish);
  if (finished.newer) {
    call.out().warn(
        Error(Code::kConflict,
              fmt::format("this ended attempt {}, whose `run` is gone. Attempt {} of {} is still running",
                          number(finished.attempt), number(*finished.newer), printable(task)),
              fmt::format("DONELOG_ATTEMPT is left over from that run. If you meant the newer attempt, "
                          "finish again with --attempt {}",
                          number(*finished.newer))));
  }
  if (finished.shares_stream) {
    call.out().warn(
        Error(Code::kConflict,
              fmt::format("{} is also a stream of other events, whose version this ending has moved on",
                          printable(task)),
              "The ending is recorded. Give tasks names that no stream of an application has."));
  }
  call.out().line(call.out().json() ? json::encode(finished) : describe(finished));
  return Exit::kOk;
}

const Command kCommand{
    .name = "finish",
    .group = Group::kTasks,
    .summary = "Record that a task has ended",
    .description =
        "The result and the ending are on disk when the command returns. The ending owes the collector a "
        "wake, "
        "and stays in the inbox until it is acknowledged.\n\n"
        "An ending repeats the attempt's latest if the states match and the reasons do not differ; an empty "
        "reason matches any. A repeat owes nothing, though new content is still recorded. After an "
        "acknowledgement, only the same `done` with the same content is a repeat.\n\n"
        "If the log is out of reach, the request is saved in the store's `unrecorded/` folder for the owner "
        "to "
        "record, and the command exits 5.",
    .arguments = {{"TASK", "The task's id. Without it, that of the `run` around the caller",
                   Arity::kOptional},
                  {"STATE", "done, failed, blocked or escalated, in any letter case. success means done",
                   Arity::kOne, "done failed blocked escalated"}},
    .flags =
        {{.name = "reason", .value = "TEXT", .help = "Why it ended so", .prose = true},
         {.name = "report", .value = "PATH", .help = "Where its report is. The path is recorded as given"},
         kDataFlag,
         {.name = "team", .value = "NAME", .help = "Who worked on it, where no start has said so"},
         {.name = "context",
          .value = "FILE",
          .help = "JSON with the dispatch's schedule_id or dispatch.schedule_id, for a start that had none"},
         {.name = "attempt",
          .value = "N",
          .help = "The attempt that ended. Without it: DONELOG_ATTEMPT if DONELOG_TASK names this task, "
                  "else the latest"},
         {.name = "no-wake",
          .help = "Send no wake for this ending. Unless it is done, it still reaches the inbox"},
         kPatienceFlag},
    .json =
        "`task`, `attempt`, `state`, `position`, `duplicate`, and what it warned of: a `newer` attempt, or "
        "that the task `shares_stream` with an application.",
    .examples = {{"A success", "donelog finish task-41 done --report reports/task-41.md"},
                 {"A failure, with its cause",
                  R"(donelog finish task-42 failed --reason 'QC FAIL' --data '{"failures":3}')"},
                 {"A middle phase of a chain, which should wake nobody",
                  "donelog finish task-43.1 done --no-wake"}},
    .outlives_bad_settings = true,
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
