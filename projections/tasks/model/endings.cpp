#include "projections/tasks/model/endings.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/proof/hash.h"
#include "projections/tasks/model/local_part.h"

namespace donelog {
namespace {

std::string digest_of_reason(std::string_view reason) {
  reason = trim(reason);
  return reason.empty() ? std::string() : short_digest(to_hex(bytes_of(sha256({reason}))));
}

std::string terminal_state_of(TaskState state) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"RUNNING", "SUCCESS", "FAILED", "BLOCKED", "ESCALATED", "DIED", "UNKNOWN"});
  return std::string(kNames.at(static_cast<std::size_t>(state)));
}

// Where the debt of an ending that is to wake nobody stands.
Pickup without_wake(TaskState state, const Run* run = nullptr) {
  // Nobody chose that the end of a chain be quiet, so even its success must be seen.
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

[[noreturn]] void refuse_ambiguous_ack(const Task& task) {
  constexpr std::size_t kListed = 20;
  const auto open = task.open_endings();
  std::vector<std::string> listed;
  if (task.open_count() > kListed) listed.emplace_back("…");
  for (const Ending* ending : std::span(open).last(std::min(open.size(), kListed))) {
    listed.push_back(
        fmt::format("{}@{} ({})", printable(task.id), number(ending->position), name_of(ending->state)));
  }
  const Position last = std::ranges::max(open, {}, &Ending::position)->position;
  throw Error(
      Code::kConflict,
      fmt::format("{} has {} open endings: {}", printable(task.id), task.open_count(), join(listed, ", ")),
      "Name the last one that you have handled. For all of them: donelog ack " +
          shell_word(fmt::format("{}@{}", task.id, number(last))));
}

}  // namespace

std::string content_digest(const Finish& finish) {
  return to_hex(
      bytes_of(sha256({name_of(finish.state), json::quote(finish.reason), json::quote(finish.report),
                       json::canonical(json::View(finish.data.text))})));
}

Attempt attempt_of(const Task& task, const Finish& finish, std::string_view writer) {
  std::uint32_t latest = number(current_attempt(task, writer));
  for (const Run& run : task.runs) {
    const Run* own = own_run(task, run.attempt, writer);
    if (finish.time && (own != nullptr ? own->time : run.time) > *finish.time)
      latest = std::min(latest, number(run.attempt) - 1);
  }
  return finish.attempt.value_or(Attempt{std::max(latest, 1U)});
}

std::optional<Attempt> newer_attempt(const Task& task, const Finish& finish) {
  if (finish.outlived_run != true || !finish.attempt) return std::nullopt;
  const auto newer = std::find_if(task.runs.rbegin(), task.runs.rend(), [&](const Run& run) {
    return run.attempt > *finish.attempt && task.is_live(run);
  });
  return newer == task.runs.rend() ? std::nullopt : std::optional(newer->attempt);
}

bool matches(const Ending& latest, const ReportedEnding& reported) {
  const std::string reason = digest_of_reason(reported.result.reason);
  return latest.state == reported.state &&
         (latest.reason_digest.empty() || reason.empty() || latest.reason_digest == reason);
}

bool has_content(const Ending& ending, const std::string& sha256) {
  return std::ranges::count(ending.contents, short_digest(sha256)) > 0;
}

bool may_still_be_sent(const Debt& debt) {
  return !debt.reminder && (debt.pickup == Pickup::kOwed || debt.pickup == Pickup::kBuilt ||
                            debt.pickup == Pickup::kParked || debt.pickup == Pickup::kPending);
}

std::optional<Moved> move_open(const Task& task, Moved moved,
                               const std::function<bool(const Ending&)>& chosen) {
  for (const Ending* ending : task.open_endings()) {
    if (chosen(*ending)) moved.endings.push_back(ending->ref);
  }
  return moved.endings.empty() ? std::nullopt : std::optional(std::move(moved));
}

std::string reason_of_unproven(TaskState claimed) {
  return fmt::format("a result says {}, subject to the proof of its collector envelope", name_of(claimed));
}

bool claims(const Ending& ending, TaskState state) {
  return ending.state == TaskState::kUnknown && ending.from_file &&
         ending.reason_digest == digest_of_reason(reason_of_unproven(state));
}

bool is_unproven(const Ending& ending) {
  using enum TaskState;
  return std::ranges::any_of(std::array{kDone, kFailed, kBlocked, kEscalated, kUnknown},
                             [&](TaskState state) { return claims(ending, state); });
}

std::vector<Change> as_new(const Task& task, ReportedEnding reported) {
  ResultWritten& result = reported.result;
  complete(result, task, reported.state);
  const Attempt attempt = result.attempt;
  const Run* run = task.run(attempt);
  if (run != nullptr && !run->wake && reported.pickup == Pickup::kOwed) result.pickup_required = false;
  const auto is_borne_out = [&](const Ending& e) {
    return reported.pickup != Pickup::kPending && e.attempt == attempt && claims(e, reported.state) &&
           (e.debt.pickup == Pickup::kPending || e.debt.pickup == Pickup::kAdopted);
  };
  // The old system's wake for the claim was the wake for this ending.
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
  if (run != nullptr && !run->ref.id.empty()) ended.start = run->ref;
  const auto moot = move_open(
      task, {.step = Step::kCalledOff, .pickup = Pickup::kNone, .detail = "the attempt has ended"},
      [&](const Ending& e) { return e.occasion == Occasion::kOverdue && e.attempt == ended.attempt; });
  std::vector<Change> changes{std::move(result), std::move(ended)};
  if (moot) changes.emplace_back(*moot);
  const Moved replaced{.step = Step::kCalledOff, .pickup = Pickup::kNone, .detail = "the claim is replaced"};
  if (auto moved = move_open(task, replaced, is_borne_out)) changes.emplace_back(std::move(*moved));
  return changes;
}

std::vector<Change> as_repeat(const Task& task, const Ending& latest, ReportedEnding reported) {
  ResultWritten& result = reported.result;
  complete(result, task, reported.state);
  result.repeats = latest.ref;
  const bool holds = !result.pickup_required && may_still_be_sent(latest.debt);
  std::vector<Change> changes;
  if (!has_content(latest, result.sha256)) changes.emplace_back(std::move(result));
  if (holds) {
    changes.emplace_back(Moved{.step = Step::kCalledOff,
                               .endings = {latest.ref},
                               .pickup = without_wake(reported.state),
                               .detail = "the executor asked for no wake"});
  }
  return changes;
}

std::vector<Change> decide(const Task& task, const Finish& finish, std::string_view writer, Time now) {
  const Attempt attempt = attempt_of(task, finish, writer);
  ReportedEnding reported{finish.state,
                          {.report_path = finish.report.empty() ? std::nullopt : std::optional(finish.report),
                           .pickup_required = finish.wake,
                           .callback_context = finish.schedule_id.empty() ? CallbackContext::kUnresolved
                                                                          : CallbackContext::kFallback,
                           .reason = finish.reason,
                           .ts = std::min(finish.time.value_or(now), now),
                           .attempt = attempt,
                           .sha256 = content_digest(finish),
                           .data = finish.data}};
  const Task local =
      local_part(task, attempt, run_to_end(task, attempt, finish.attempt.has_value(), writer), writer);
  const Ending* latest = local.latest_ending(attempt);
  // If another store has since said otherwise, the same again is news.
  bool repeats =
      latest != nullptr && matches(*latest, reported) && task.latest_ending(attempt)->state == finish.state;
  // Once the collector has seen a failure, the same failure again is news.
  if (repeats && latest->debt.pickup == Pickup::kAcked) {
    repeats = finish.state == TaskState::kDone && has_content(*latest, reported.result.sha256);
  }
  if (newer_attempt(task, finish)) repeats = false;
  return repeats ? as_repeat(local, *latest, std::move(reported)) : as_new(local, std::move(reported));
}

std::vector<Change> decide(const Task& task, const Exited& exited, std::string_view writer, Time now) {
  const auto named =
      std::ranges::find(task.runs, Ref{std::string(source_of(writer)), exited.start}, &Run::ref);
  const Run* run = named != task.runs.end() ? &*named : own_run(task, exited.attempt, writer);
  if (run == nullptr || !task.is_live(*run)) return {};
  if (exited.processes && *exited.processes != run->processes.size()) return {};
  return as_new(local_part(task, exited.attempt, run, writer),
                {exited.state,
                 {.reason = exited.reason,
                  .ts = now,
                  .attempt = exited.attempt,
                  .sha256 = content_digest({.state = exited.state, .reason = exited.reason})}});
}

std::optional<Moved> decide(const Task& task, const AckTarget& target) {
  if (!target.through && task.open_count() > 1) refuse_ambiguous_ack(task);
  return move_open(task, {.step = Step::kAcked, .pickup = Pickup::kAcked}, [&](const Ending& ending) {
    return ending.position <= target.through.value_or(kLastPosition);
  });
}

std::optional<Moved> decide_wake_ack(const Task& task, const std::string& wake,
                                     const std::vector<Ref>& carried) {
  const std::set<Ref> chosen(carried.begin(), carried.end());
  return move_open(task, {.step = Step::kAcked, .pickup = Pickup::kAcked, .wake = wake},
                   [&](const Ending& ending) { return chosen.contains(ending.ref); });
}

std::optional<Moved> decide_adopted_ack(const Task& task) {
  return move_open(task, {.step = Step::kAcked, .pickup = Pickup::kAcked},
                   [](const Ending& ending) { return ending.debt.pickup == Pickup::kAdopted; });
}

std::optional<Moved> decide_requeue(const Task& task, const DebtTest& is_stranded) {
  if (task.open_endings().empty()) {
    throw Error(Code::kNotFound,
                fmt::format("{} has no unacknowledged ending to wake for", printable(task.id)),
                "See what needs the collector: donelog inbox");
  }
  return move_open(task, {.step = Step::kRequeued, .pickup = Pickup::kOwed}, [&](const Ending& ending) {
    if (is_stranded(ending.debt)) return true;
    if (ending.debt.pickup == Pickup::kBuilt) {
      throw Error(
          Code::kConflict, fmt::format("a wake for {} is being sent now", printable(task.id)),
          "Wait for its outcome. If the runner has died, `donelog pickup --once` marks it uncertain.");
    }
    return ending.debt.pickup != Pickup::kOwed || !ending.debt.wake.empty();
  });
}

}  // namespace donelog
