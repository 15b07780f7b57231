#include "projections/tasks/commands/start.h"

#include <fmt/core.h>

#include "engine/base/unicode.h"
#include "projections/tasks/commands/exited.h"
#include "projections/tasks/commands/transaction.h"
#include "projections/tasks/model/endings.h"

namespace donelog {
namespace {

// A sender that starts the collector under `run` would otherwise wake it for its own ending, for ever.
constexpr std::uint32_t kLongestChain = 3;
// Each fact about a task reads and writes all of its runs.
constexpr std::size_t kMostLiveRuns = 256;

constexpr std::size_t kTitleCharacters = 500;

void check(const Start& start) {
  if (!start.team.empty()) check_name("team", start.team);
  if (!start.group.empty()) check_name("group", start.group);
  if (!start.schedule_id.empty()) check_name("schedule id", start.schedule_id);
  if (start.idle && *start.idle < 1ms) throw Error(Code::kInvalid, "idle must be longer than 0s");
  if (!start.log.empty() && !start.log.starts_with('/'))
    throw Error(Code::kInvalid, "the log's path must start with /");
}

// After a start: the ending for this store's oldest live run, if the task has too many to watch.
std::optional<Exited> run_to_give_up(const Task& task, std::string_view writer) {
  std::vector<const Run*> live = task.runs_before(task.attempt());
  std::erase_if(live, [&](const Run* run) { return run->ref.source != source_of(writer); });
  if (live.size() < kMostLiveRuns) return std::nullopt;
  return Exited{
      .task = task.id,
      .attempt = live[0]->attempt,
      .state = TaskState::kUnknown,
      .reason = fmt::format("it has no ending, and is no longer watched, since {} later attempts are running",
                            kMostLiveRuns),
      .start = live[0]->ref.id};
}

}  // namespace

Started decide(const Task& task, const Start& start, Time now) {
  check(start);
  const Run* before = task.run(task.attempt());
  const bool is_expected = task.state() == TaskState::kExpected;
  if (!is_expected && number(task.attempt()) == UINT32_MAX) {
    throw Error(Code::kConflict, fmt::format("{} has had its last attempt", printable(task.id)),
                "Use a new task id.");
  }
  Started started{Attempt{number(task.attempt()) + (is_expected ? 0 : 1)},
                  start.team.empty() ? task.team() : start.team, start.schedule_id, start.process};
  if (start.deadline) started.deadline = now + *start.deadline;
  if (start.wake && start.chain > 0) started.chain = start.chain;
  if (!start.wake || start.chain >= kLongestChain) started.wake = false;
  started.group = start.group.empty() && before != nullptr && task.state() != TaskState::kDone
                      ? before->fan_out
                      : start.group;
  started.idle = start.idle;
  started.title = shorten(start.title, kTitleCharacters);
  started.directory = start.directory;
  started.is_run = start.is_run;
  return started;
}

Running carry_out(Transaction& transaction, const Start& start) {
  check_task_id(start.task);
  const Task& task = transaction.task(start.task);
  const auto& facts = transaction.run([&] {
    transaction.add(start.task, decide(task, start, transaction.now()));
    if (const auto folder = transaction.folder_of(start.task, task.attempt())) {
      folder->remove();  // A restored store can have an attempt of this number twice.
      if (!start.log.empty()) folder->create(start.masks, start.log);
      // A process that was named may be printing already.
      if (!start.log.empty() && (!start.process || start.is_run)) folder->pass_over_old_log();
    }
    const auto is_missed = [&](const Ending& alert) {
      return alert.alert == Alert::kNotStarted && alert.attempt == task.attempt();
    };
    if (auto dropped = move_debts(task, debts::kDrop, is_missed, "the attempt has started"))
      transaction.add(start.task, std::move(*dropped));
    if (const auto oldest = run_to_give_up(task, transaction.writer()))
      transaction.add(start.task, decide(task, *oldest, transaction.writer(), transaction.now()));
  });
  const Fact& fact = facts.at(0);
  const auto* started = std::get_if<Started>(&fact.change);
  if (started == nullptr || started->is_expected || fact.task != start.task) throw transaction.reused();
  Running running{start.task, started->attempt, fact.position, started->wake.value_or(true)};
  for (const Run* run : task.runs_before(started->attempt)) running.overlaps.push_back(run->attempt);
  return running;
}

}  // namespace donelog
