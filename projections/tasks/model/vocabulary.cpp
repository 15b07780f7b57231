#include "projections/tasks/model/vocabulary.h"

#include <algorithm>
#include <optional>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/log/log.h"

namespace donelog {
namespace {

constexpr auto kReservedTypes = std::to_array<std::string_view>(
    {"task.started", "task.attached", "task.file_read", "task.result_written", "task.done", "task.failed",
     "task.blocked", "task.escalated", "task.died", "task.unknown", "task.overdue", "task.quarantined",
     "task.pickup_held", "task.wake_built", "task.wake_sent", "task.wake_failed", "task.wake_uncertain",
     "task.acked", "task.requeued"});

std::optional<TaskState> find_state(std::string_view text) {
  const std::string name = lower_case(trim(text));
  return name == "success" ? TaskState::kDone : from_name<TaskState>(name);
}

std::string fault_in_task_id(std::string_view task) {
  if (task.size() > kMaxTaskBytes) return fmt::format("is {} bytes long, over the limit", task.size());
  if (!is_utf8(task)) return "is not UTF-8";
  if (has_control(task)) return "holds a control character";
  if (has_space(task)) return "holds white space";
  if (const std::size_t at = task.find_first_of("/\\@"); at != std::string_view::npos) {
    return fmt::format("holds '{}'", task[at]);
  }
  if (task[0] == '.' || task[0] == '-') return fmt::format("starts with '{}'", task[0]);
  return {};
}

}  // namespace

bool is_task_id(std::string_view text) {
  return !text.empty() && fault_in_task_id(text).empty();
}

void check_task_id(std::string_view task) {
  if (task.empty()) check_name("task id", task);
  if (const std::string fault = fault_in_task_id(task); !fault.empty()) {
    throw Error(Code::kInvalid, fmt::format("the task id {} {}", in_quotes(task), fault),
                fmt::format("A task id has up to {} bytes, no /, \\, @ or white space, and does not start "
                            "with . or -.",
                            kMaxTaskBytes));
  }
}

TaskState parse_state(std::string_view text) {
  if (const auto state = find_state(text)) return *state;
  throw Error(Code::kInvalid, fmt::format("{} is not a task state", in_quotes(text)),
              "Use running, done, failed, blocked, escalated, died or unknown.");
}

TaskState parse_ending(std::string_view text) {
  const auto state = find_state(text);
  if (state && *state >= TaskState::kDone && *state <= TaskState::kEscalated) return *state;
  throw Error(Code::kInvalid, fmt::format("{} is not a state that a task can finish in", in_quotes(text)),
              "Use done, failed, blocked or escalated.");
}

Filter task_events() {
  return {.types = {"task.*"}};
}

Filter task_and_fleet_events() {
  return {.types = {"task.*", "fleet.*"}};
}

Filter ending_events() {
  return {
      .types = {"task.done", "task.failed", "task.blocked", "task.escalated", "task.died", "task.unknown"}};
}

void refuse_reserved(const Event& event) {
  const std::string& source = event.source();
  // A URN's scheme and namespace may be in any letter case.
  if (lower_case(std::string_view(source).substr(0, kOwnSourcePrefix.size())) == kOwnSourcePrefix) {
    throw Error(Code::kInvalid, fmt::format("the source {} is donelog's own", in_quotes(source)),
                "Use another source. To end a task, use `donelog finish`; to fill a store from an export, "
                "`donelog restore`.");
  }
  if (std::ranges::find(kReservedTypes, event.type()) != kReservedTypes.end()) {
    throw Error(Code::kInvalid, fmt::format("the type {} is donelog's own", event.type()),
                "To end a task, use `donelog finish`. Give other events another type, or import them with "
                "--type-prefix.");
  }
}

}  // namespace donelog
