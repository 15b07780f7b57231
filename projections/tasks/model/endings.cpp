#include "projections/tasks/model/endings.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/proof/hash.h"

namespace donelog {
namespace {

std::string digest_of_reason(std::string_view reason) {
  reason = trim(reason);
  return reason.empty() ? std::string() : short_digest(to_hex(bytes_of(sha256({reason}))));
}

std::string terminal_state_of(TaskState state) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"RUNNING", "SUCCESS", "FAILED", "BLOCKED", "ESCALATED", "DIED", "UNKNOWN", "CANCELLED"});
  return std::string(kNames.at(static_cast<std::size_t>(state)));
}

// Where the debt of an ending that is to wake nobody stands.
Pickup without_wake(TaskState state, const Run* run) {
  // A run that was silenced to stop a chain of wakes did not ask for that, so even its success stays in the
  // inbox.
  const bool ends_chain = run != nullptr && !run->wake && run->chain > 0;
  return state == TaskState::kDone && !ends_chain ? Pickup::kNone : Pickup::kHeld;
}

void complete(ResultWritten& result, const Task& task, TaskState state) {
  result.task_id = task.id;
  result.terminal_state = terminal_state_of(state);
  result.reason_digest = digest_of_reason(result.reason);
  if (const Run* run = task.run(result.attempt); run != nullptr && run->has_schedule) {
    result.callback_context = CallbackContext::kDispatched;
  }
}

}  // namespace

bool matches(const Ending& latest, const ReportedEnding& reported) {
  const std::string reason = digest_of_reason(reported.result.reason);
  return latest.state == reported.state &&
         (latest.reason_digest.empty() || reason.empty() || latest.reason_digest == reason);
}

bool has_content(const Ending& ending, const std::string& sha256) {
  return std::ranges::count(ending.contents, short_digest(sha256)) > 0;
}

std::optional<Moved> move_debts(const Task& task, const Transition& transition,
                                const std::function<bool(const Ending&)>& chosen, std::string detail) {
  Moved moved = moved_by(transition, std::move(detail));
  for (const Ending* ending : task.open_endings()) {
    if (transition.from.contains(ending->debt.pickup) && chosen(*ending))
      moved.endings.push_back(ending->ref);
  }
  return moved.endings.empty() ? std::nullopt : std::optional(std::move(moved));
}

std::vector<Change> as_new(const Task& task, ReportedEnding reported) {
  ResultWritten& result = reported.result;
  complete(result, task, reported.state);
  if (reported.unproven) result.reason_digest = unproven_mark(*reported.unproven);
  const Attempt attempt = result.attempt;
  const Run* run = task.run(attempt);
  if (run != nullptr && !run->wake && reported.pickup == Pickup::kOwed) result.pickup_required = false;
  const auto is_borne_out = [&](const Ending& e) {
    return reported.pickup != Pickup::kPending && e.attempt == attempt && e.unproven == reported.state &&
           (e.debt.pickup == Pickup::kPending || e.debt.pickup == Pickup::kAdopted);
  };
  // If the old system built a wake for the unproven result, that was the wake for this ending.
  const auto was_woken_for = [&](const Ending& e) {
    return is_borne_out(e) && e.debt.pickup == Pickup::kAdopted;
  };
  if (reported.pickup == Pickup::kOwed && std::ranges::any_of(task.endings, was_woken_for))
    reported.pickup = Pickup::kAdopted;
  Ended ended{reported.state,
              result.attempt,
              result.reason,
              result.report_path,
              result.pickup_required ? reported.pickup : without_wake(reported.state, run),
              result.callback_context,
              result.sha256,
              result.reason_digest,
              reported.file};
  // An expectation is tied to no machine, and a start may replace it.
  if (run != nullptr && !run->ref.id.empty() && !run->is_expected) ended.start = run->ref;
  ended.team = std::move(reported.team);
  if (!ended.start) ended.directory = std::move(reported.directory);
  ended.unproven = reported.unproven;
  // An API error may be all that says why the attempt did not succeed.
  const auto is_its_alert = [&](const Ending& e) {
    return e.alert && e.attempt == attempt &&
           (e.alert != Alert::kApiError || reported.state == TaskState::kDone);
  };
  std::vector<Change> changes{std::move(result), std::move(ended)};
  for (const auto& dropped : {move_debts(task, debts::kDrop, is_its_alert, "the attempt has ended"),
                              move_debts(task, debts::kDrop, is_borne_out, "the claim is replaced")}) {
    if (dropped) changes.emplace_back(*dropped);
  }
  return changes;
}

std::vector<Change> as_repeat(const Task& task, const Ending& latest, ReportedEnding reported) {
  ResultWritten& result = reported.result;
  complete(result, task, reported.state);
  result.repeats = latest.ref;
  const bool calls_off = !result.pickup_required && awaits_first_wake(latest.debt);
  std::vector<Change> changes;
  if (!has_content(latest, result.sha256)) changes.emplace_back(std::move(result));
  if (calls_off) {
    Moved quieted = moved_by(reported.state == TaskState::kDone ? debts::kDrop : debts::kHold,
                             "the executor asked for no wake");
    quieted.endings = {latest.ref};
    changes.emplace_back(std::move(quieted));
  }
  return changes;
}

void place_in_task(Ended& ended, const Task& task, Time time) {
  if (ended.reopens) return;
  const Run* run = task.run_cited(ended.start, ended.attempt);
  if (run != nullptr && !run->team.empty()) ended.team = run->team;
  if (std::string team = task.team(); ended.team.value_or("").empty() && !team.empty())
    ended.team = std::move(team);
  if (run == nullptr) return;
  ended.group = run->fan_out;
  if (!run->is_expected && time >= run->time)
    ended.duration = std::chrono::floor<std::chrono::milliseconds>(time - run->time);
}

Moved waive_reminder(const Ending& ending, std::string why) {
  Moved waiver = moved_by(debts::kWaiveReminder, std::move(why));
  waiver.endings = {ending.ref};
  waiver.pickup = ending.debt.pickup;
  waiver.wake = ending.debt.wake;
  waiver.collector = ending.debt.collector;
  waiver.waives_reminder = true;
  return waiver;
}

std::vector<Change> doubt(const Task& task, std::string why, const DebtTest& chosen) {
  auto moved = move_debts(
      task, debts::kDoubt, [&](const Ending& ending) { return chosen(ending.debt); }, std::move(why));
  if (!moved) return {};
  moved->waives_reminder = true;
  return {std::move(*moved)};
}

}  // namespace donelog
