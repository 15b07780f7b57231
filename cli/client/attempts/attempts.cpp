#include "cli/client/attempts/attempts.h"

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/log/event.h"
#include "projections/secrets/variables.h"

namespace donelog::cli {
namespace {

Attempt parse_attempt(const std::string& text) {
  return Attempt{static_cast<std::uint32_t>(parse_count(text, 1, UINT32_MAX))};
}

}  // namespace

// An unset shell variable gives an empty name, which is no reason to stop a dispatch.
std::string name_from(const Invocation& call, std::string_view flag) {
  const auto check = [](const std::string& text) {
    std::string name(trim(text));
    if (!name.empty()) check_name("name", name);
    return name;
  };
  return call.parsed(flag, check).value_or("");
}

std::string own_task(std::string_view command, std::string_view example) {
  if (std::string task = executor(); !task.empty()) return task;
  throw Error(
      Code::kInvalid,
      fmt::format(
          "{} is missing its TASK, and {}", command,
          variables_outlived_run() ? "the `run` that set DONELOG_TASK is gone" : "DONELOG_TASK is not set"),
      fmt::format("Only under `donelog run` can it be left out. Name it, as in: donelog {}", example));
}

std::string masks_of(const std::optional<ProcessId>& process) {
  Secrets secrets = own_secret_variables();
  if (process) secrets.add(secret_variables_of(process->pid));
  return secrets.hashes();
}

std::optional<Attempt> attempt_of(const Invocation& call, const std::string& task) {
  if (const auto given = call.parsed("attempt", parse_attempt)) return given;
  const std::string inherited = environment("DONELOG_TASK") == task ? environment("DONELOG_ATTEMPT") : "";
  if (inherited.empty()) return std::nullopt;
  try {
    return parse_attempt(inherited);
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("DONELOG_ATTEMPT: {}", error.what()),
                "Unset it, or give --attempt.");
  }
}

std::optional<ProcessId> process_of(Invocation& call) {
  call.refuse_from_afar(
      "pid", "A server watches no process of another machine or user. Use `run`, or --idle with `beat`.");
  const auto pid = call.count("pid", 1, INT32_MAX);
  if (!pid) return std::nullopt;
  ProcessId process = identify(static_cast<std::int32_t>(*pid));
  const Liveness liveness = probe(process);
  if (liveness == Liveness::kGone) {
    call.out().warn(Error(Code::kNotFound, fmt::format("pid {} has ended already", *pid),
                          "With no other process and no ending, the attempt counts as died."));
  } else if (liveness == Liveness::kUnknown) {
    call.out().warn(Error(Code::kUnavailable, fmt::format("/proc does not show pid {}", *pid),
                          "Its death will go unseen. Give the task a --deadline."));
  }
  return process;
}

Start start_of(const Invocation& call) {
  check_task_id(call.arguments()[0]);
  return {.task = call.arguments()[0],
          .team = name_from(call, "team"),
          .schedule_id = name_from(call, "schedule-id"),
          .deadline = call.parsed("deadline", parse_positive_duration),
          .wake = !call.is_on(kQuietAttemptFlag.name),
          .group = name_from(call, kGroupFlag.name),
          .idle = call.parsed(kIdleFlag.name, parse_positive_duration),
          .title = repair_utf8(call.text(kTitleFlag.name).value_or("")),
          .directory = repair_utf8(working_directory_if_any()),
          .log = call.path(kLogFlag.name).value_or("")};
}

void warn_about(Invocation& call, const Start& start, const Running& running) {
  const std::string task = printable(running.task);
  if (const auto& earlier = running.overlaps; !earlier.empty()) {
    const std::string others = earlier.size() > 1 ? fmt::format(", with {} more", earlier.size() - 1) : "";
    call.out().warn(
        Error(Code::kConflict,
              fmt::format("attempt {} of {} is still running{}", number(earlier.back()), task, others),
              fmt::format("Attempt {} runs beside it, and each gets its own ending. See them: {} status {}",
                          number(running.attempt), call.program(), shell_word(running.task))));
  }
  if (start.wake && !running.wake) {
    call.out().warn(
        Error(Code::kConflict,
              fmt::format("the last {} led only to the sender's own runs, so the ending of {} will wake "
                          "nobody, and stay in the inbox",
                          counted(start.chain, "wake"), task),
              "To watch a collector without waking it for its own ending, use: donelog run --no-wake"));
  }
}

}  // namespace donelog::cli
