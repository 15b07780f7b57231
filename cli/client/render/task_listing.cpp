#include "cli/client/render/task_listing.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "cli/protocol/task_routes.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"

namespace donelog::cli {
namespace {

constexpr std::size_t kContextColumn = 6;
constexpr std::size_t kTeamColumn = 7;
constexpr std::size_t kMachineColumn = 8;

std::vector<std::string> words_for(const std::vector<std::int32_t>& pids) {
  std::vector<std::string> words;
  words.reserve(pids.size());
  for (const std::int32_t pid : pids) words.push_back(fmt::format("pid {}", pid));
  return words;
}

// What stands in for the reason while a task runs.
std::string progress_of(const Status& status) {
  std::vector<std::string> parts = words_for(status.pids);
  if (status.deadline) parts.push_back("deadline " + format_local_time(*status.deadline));
  for (const OpenEnding& open : status.open) {
    if (open.alert && open.attempt == status.attempt) parts.emplace_back(name_of(*open.alert));
  }
  return join(parts, ", ");
}

}  // namespace

std::vector<std::string> for_each_status(
    Connection& owner, StatusQuery query,
    const std::function<void(const Status&, bool has_schedules)>& visit) {
  while (true) {
    StatusPage page = ask_status(owner, query);
    for (const Status& status : page.tasks) visit(status, page.has_schedules);
    if (!page.next) return std::move(page.missing);
    query.after = *page.next;
  }
}

std::string status_json(const Status& status) {
  return json::encode(status);
}

StatusPrinter::StatusPrinter(Output& out, bool reasons_in_full, Time now)
    : out_(out),
      table_(out, {"TASK", "STATE", "ATTEMPT", "AGE", "POSITION", "PICKUP", "CONTEXT", "TEAM", "MACHINE",
                   "REASON"}),
      reasons_in_full_(reasons_in_full),
      now_(now) {
  table_.hide_if_blank({kContextColumn, kTeamColumn, kMachineColumn});
}

void StatusPrinter::add(const Status& status, bool has_schedules) {
  empty_ = false;
  if (out_.json()) {
    out_.line(status_json(status));
    return;
  }
  const std::string reason = !has_ended(status.state) ? progress_of(status) : status.reason;
  table_.add({{status.task},
              cell_for(status.state),
              cell_for(status.attempt),
              cell_for(status.time, now_),
              {std::to_string(number(status.position))},
              cell_for(status.pickup),
              has_schedules ? cell_for(status.callback_context) : Cell{},
              {shorten(status.team, kRowTextCharacters)},
              {status.machine.value_or("")},
              {reasons_in_full_ ? reason : shorten(reason, kRowTextCharacters)}});
  for (const EarlierAttempt& earlier : status.earlier) {
    table_.add({{status.task},
                cell_for(TaskState::kRunning),
                cell_for(earlier.attempt),
                cell_for(earlier.time, now_),
                {std::to_string(number(earlier.position))},
                cell_for(Pickup::kNone),
                {},
                {},
                {earlier.machine.value_or("")},
                {join(words_for(earlier.pids), ", ")}});
  }
}

void tell_holdups(Output& out, const std::vector<Holdup>& holdups) {
  for (const Holdup& holdup : holdups) {
    if (out.json()) out.warn(Error(Code::kUnavailable, holdup.text, holdup.command));
    out.note(holdup.command.empty() ? holdup.text : fmt::format("{} Next: {}", holdup.text, holdup.command));
  }
}

Cell cell_for(std::optional<CallbackContext> context) {
  if (!context) return {};
  const std::string_view name = name_of(*context);
  return {std::string(name.substr(0, name.find('_'))), Colour::kFaint};
}

Cell cell_for(TaskState state) {
  Colour colour = Colour::kYellow;
  if (!has_ended(state)) colour = Colour::kPlain;
  if (state == TaskState::kDone) colour = Colour::kGreen;
  if (state == TaskState::kFailed || state == TaskState::kDied) colour = Colour::kRed;
  return {std::string(name_of(state)), colour};
}

Cell cell_for(TaskState state, std::optional<Alert> alert) {
  return state == TaskState::kRunning ? Cell{std::string(label_of(state, alert)), Colour::kYellow}
                                      : cell_for(state);
}

Cell cell_for(Pickup pickup) {
  const Colour otherwise = is_open(pickup) ? Colour::kPlain : Colour::kFaint;
  return {std::string(name_of(pickup)), is_stuck(pickup) ? Colour::kRed : otherwise};
}

Cell cell_for(Attempt attempt) {
  return {std::to_string(number(attempt))};
}

Cell cell_for(Time time, Time now) {
  const Duration age = now - time;
  return {age < 1s ? "0s" : format_roughly(age)};
}

}  // namespace donelog::cli
