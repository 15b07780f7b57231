#include "projections/tasks/commands/observe.h"

#include <algorithm>

#include "engine/base/unicode.h"
#include "projections/tasks/commands/alerts.h"
#include "projections/tasks/commands/finish.h"
#include "projections/tasks/commands/start.h"
#include "projections/tasks/commands/transaction.h"
#include "projections/tasks/model/endings.h"
#include "projections/tasks/model/local_part.h"

namespace donelog {
namespace {

constexpr std::size_t kTextCharacters = 2000;

const Run* live_run_of(const Task& task, const Observe& observe, std::string_view writer) {
  const auto is_its = [&](const Run& run) {
    if (run.ref.source != source_of(writer) || run.is_expected || !task.is_live(run)) return false;
    if (observe.attempt) return observe.attempt == Attempt{} || run.attempt == observe.attempt;
    return !observe.process || std::ranges::count(run.processes, *observe.process) > 0;
  };
  const auto run = std::find_if(task.runs.rbegin(), task.runs.rend(), is_its);
  return run == task.runs.rend() ? nullptr : &*run;
}

// A conversation's task is named DIRECTORY-CONVERSATION, and keeps that name when its agent changes
// directory.
std::string task_of(Transaction& transaction, const Observe& observe) {
  std::string id = observe.task;
  const std::size_t dash = id.rfind('-');
  if (observe.attempt || !observe.process || dash == std::string::npos ||
      live_run_of(transaction.task(id), observe, transaction.writer()) != nullptr)
    return id;
  const std::string conversation = id.substr(dash);
  transaction.table().each_watched(
      transaction.identity().source(), [&](std::string_view /*key*/, const Task& task) {
        if (task.id.ends_with(conversation) && live_run_of(task, observe, transaction.writer()) != nullptr)
          id = task.id;
        return true;
      });
  return id;
}

std::vector<Change> decide_closing(const Task& task, const Run& run, const Observe& observe,
                                   std::string_view writer, Time now) {
  Task local = local_part(task, run.attempt, &run, writer);
  // A headless agent closes as its turn ends, so what it said last stays open until someone has had it. Only
  // a person's notice waives the reminder.
  std::erase_if(local.endings, [&](const Ending& ending) {
    const bool is_seen = debts::kWoken.contains(ending.debt.pickup) &&
                         (observe.seen == Sighting::kClosedByUser || ending.debt.waives_reminder);
    return is_of_waiting_agent(ending.alert) && ending.alert != Alert::kQuestion && !is_seen;
  });
  const std::string reason = "the agent was closed";
  std::vector<Change> changes =
      as_new(local, {TaskState::kUnknown,
                     {.pickup_required = false,
                      .reason = reason,
                      .ts = std::min(observe.time.value_or(now), now),
                      .attempt = run.attempt,
                      .sha256 = content_digest({.state = TaskState::kUnknown, .reason = reason})}});
  // Somebody dispatched the task of a `run`, and must learn that it is over. That ending stays held.
  if (!observe.attempt) std::get<Ended>(changes.at(1)).pickup = Pickup::kNone;
  const auto is_error = [](const Ending& ending) { return ending.alert == Alert::kApiError; };
  if (auto dropped = move_debts(local, debts::kDrop, is_error, "the agent was closed"))
    changes.emplace_back(std::move(*dropped));
  return changes;
}

Alert alert_of(Sighting seen) {
  if (seen == Sighting::kTurnEnded) return Alert::kTurnEnded;
  return seen == Sighting::kQuestion ? Alert::kQuestion : Alert::kApiError;
}

// A sighting that waited for a hung owner can arrive after later ones. It must not undo them, nor open an
// attempt for an agent that has since been closed.
void follow(Transaction& transaction, const std::string& id, const Observe& observe) {
  const Task& task = transaction.task(id);
  const Time seen = observe.time.value_or(transaction.now());
  const auto is_past = [&](const Ending& ending) {
    return is_of_waiting_agent(ending.alert) && ending.time <= seen;
  };
  if (auto dropped = move_debts(task, debts::kDrop, is_past, "the agent went on"))
    transaction.add(id, std::move(*dropped));

  const Run* run = live_run_of(task, observe, transaction.writer());
  if (run == nullptr) {
    if (observe.attempt) return;  // Its ending has told the collector all.
    const Ending* latest = task.latest_ending(task.attempt());
    if (latest == nullptr || latest->time < seen || latest->time > transaction.now()) {
      const Start start{.team = observe.team, .process = observe.process, .directory = observe.directory};
      transaction.add(id, decide(task, start, transaction.now()));
    }
    run = own_run(task, task.attempt(), transaction.writer());
    if (run == nullptr) return;
  }
  if (const auto folder = transaction.folder_of(id, run->attempt); folder && run->idle)
    folder->note_sign_of_life(transaction.now());
  if (observe.seen != Sighting::kWorking)
    transaction.add(id, alert_for(*run, alert_of(observe.seen), shorten(observe.text, kTextCharacters)));
}

}  // namespace

Observed carry_out(Transaction& transaction, const Observe& observe) {
  check_task_id(observe.task);
  const Task& task = transaction.task(task_of(transaction, observe));
  const std::string id = task.exists() ? task.id : std::string(observe.task);
  transaction.run([&] {
    if (is_closing(observe.seen)) {
      if (const Run* run = live_run_of(task, observe, transaction.writer()))
        transaction.add(id, decide_closing(task, *run, observe, transaction.writer(), transaction.now()));
    } else {
      follow(transaction, id, observe);
    }
  });
  return {id};
}

}  // namespace donelog
