#include "projections/tasks/commands/finish.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/proof/hash.h"
#include "projections/tasks/commands/transaction.h"
#include "projections/tasks/model/endings.h"
#include "projections/tasks/model/local_part.h"

namespace donelog {
namespace {

// The attempt that it names, else this store's current one as of its time.
Attempt attempt_of(const Task& task, const Finish& finish, std::string_view writer, Time now) {
  // An attempt that is left over from another task's `run` may be one that this task never had.
  const bool is_stray = finish.outlived_run == true && task.exists() && finish.attempt > task.attempt();
  if (finish.attempt && !is_stray) return *finish.attempt;
  std::uint32_t latest = number(current_attempt(task, writer));
  for (const Run& run : task.runs) {
    const Run* own = own_run(task, run.attempt, writer);
    const Time started = own != nullptr ? own->time : run.time;
    // A start that is dated after `now` was recorded while the clock was ahead.
    if (finish.time && started > *finish.time && started <= now)
      latest = std::min(latest, number(run.attempt) - 1);
  }
  return Attempt{std::max(latest, 1U)};
}

// The attempt that runs after the one that `finish` names, if its `run` is gone.
std::optional<Attempt> newer_attempt(const Task& task, const Finish& finish) {
  if (finish.outlived_run != true || !finish.attempt) return std::nullopt;
  const auto newer = std::find_if(task.runs.rbegin(), task.runs.rend(), [&](const Run& run) {
    return run.attempt > *finish.attempt && task.is_live(run);
  });
  return newer == task.runs.rend() ? std::nullopt : std::optional(newer->attempt);
}

bool is_an_applications(LocalLog& log, const Task& task) {
  // Most tasks have only their own facts, each of which moved their clock on.
  if (log.count({.stream = task.id}, {}) <= task.clock) return false;
  bool is_other = false;
  for_each_record(log, {.filter = {.stream = task.id}, .limit = 1, .archive = ArchiveUse::kNone},
                  [&](const Record& first) { is_other = !to_fact(first); });
  return is_other;
}

}  // namespace

std::string content_digest(const Finish& finish) {
  return to_hex(
      bytes_of(sha256({name_of(finish.state), json::quote(finish.reason), json::quote(finish.report),
                       json::canonical(json::View(finish.data.text))})));
}

std::vector<Change> decide(const Task& task, const Finish& finish, std::string_view writer, Time now) {
  const Attempt attempt = attempt_of(task, finish, writer, now);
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
  if (!finish.team.empty()) reported.team = finish.team;
  reported.directory = finish.directory;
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
  // An executor that is told to stop often reports that as a failure.
  if (latest != nullptr && latest->state == TaskState::kCancelled && finish.attempt &&
      finish.state == TaskState::kFailed)
    repeats = true;
  if (newer_attempt(task, finish)) repeats = false;
  return repeats ? as_repeat(local, *latest, std::move(reported)) : as_new(local, std::move(reported));
}

Finished carry_out(Transaction& transaction, const Finish& finish) {
  check_task_id(finish.task);
  parse_ending(name_of(finish.state));
  if (finish.attempt == Attempt{})
    throw Error(Code::kInvalid, "there is no attempt 0", "Attempts count from 1.");
  json::compact(finish.data.text.empty() ? "null" : finish.data.text);

  if (!finish.team.empty()) check_name("team", finish.team);
  const Task& task = transaction.task(finish.task);
  Attempt attempt = attempt_of(task, finish, transaction.writer(), transaction.now());
  const auto& facts = transaction.run([&] {
    if (const auto folder = transaction.folder_of(finish.task, attempt)) folder->add_masks(finish.masks);
    transaction.bring(finish.output);
    transaction.add(finish.task, decide(task, finish, transaction.writer(), transaction.now()));
  });
  for (const Fact& fact : facts) {
    const auto* result = std::get_if<ResultWritten>(&fact.change);
    const auto* moved = std::get_if<Moved>(&fact.change);
    if (fact.task != finish.task ||
        (result != nullptr && result->sha256 != content_digest(finish) && result->sha256 != kErasedDigest) ||
        (moved != nullptr && moved->step != Step::kCalledOff)) {
      throw transaction.reused();
    }
    if (result != nullptr) attempt = result->attempt;
    if (std::holds_alternative<Ended>(fact.change))
      return {finish.task,
              attempt,
              finish.state,
              fact.position,
              /*duplicate=*/false,
              newer_attempt(task, finish),
              is_an_applications(transaction.log(), task)};
  }
  const Run* run = run_to_end(task, attempt, finish.attempt.has_value(), transaction.writer());
  const Task local = local_part(task, attempt, run, transaction.writer());
  const Ending* repeated = local.latest_ending(attempt);
  if (repeated == nullptr) throw transaction.reused();
  return {finish.task, attempt, repeated->state, repeated->position, /*duplicate=*/true};
}

}  // namespace donelog
