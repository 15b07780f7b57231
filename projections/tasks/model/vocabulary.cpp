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

std::optional<TaskState> find_state(std::string_view text) {
  const std::string name = lower_case(trim(text));
  if (name == "canceled") return TaskState::kCancelled;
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

bool is_among(std::string_view team, std::span<const std::string> teams) {
  return std::ranges::any_of(teams, [&](const std::string& each) {
    return each.size() == team.size() && lower_case(each) == lower_case(team);
  });
}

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
              "Use expected, running, done, failed, blocked, escalated, died, cancelled or unknown.");
}

TaskState parse_ending(std::string_view text) {
  const auto state = find_state(text);
  using enum TaskState;
  if (state == kDone || state == kFailed || state == kBlocked || state == kEscalated) return *state;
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
  return {.types = {"task.done", "task.failed", "task.blocked", "task.escalated", "task.died", "task.unknown",
                    "task.cancelled"}};
}

}  // namespace donelog
