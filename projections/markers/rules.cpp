#include "projections/markers/rules.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "projections/tasks/model/endings.h"
#include "projections/tasks/model/local_part.h"
#include "projections/tasks/views/dedupe.h"

namespace donelog {
namespace {

// The kernel dates files by a clock that is up to one tick behind ours.
constexpr Duration kTick = 10ms;
// How long before `finish` a script may write the marker for the same ending.
constexpr Duration kMarkerLead = 1min;
// A result that is written up to this long after the old system's wake file still belongs to that wake.
constexpr Duration kResultLag = 2s;

struct Decision {
  FileOutcome outcome{};
  std::vector<Change> changes;
};

Attempt attempt_for(const Task& task) {
  return std::max(task.attempt(), Attempt{1});
}

// The owner answers a start only once the file clock has passed it, so this needs no allowance.
bool precedes_start(const Task& task, const FileReport& file) {
  const Run* run = task.run(task.attempt());
  return run != nullptr && file.time < run->time;
}

bool is_stale(const Task& task, const FileReport& file) {
  const Ending* latest = task.latest_ending(task.attempt());
  if (latest == nullptr) return precedes_start(task, file);
  return precedes_start(task, file) || file.time + (latest->from_file ? Duration{} : kTick) < latest->time;
}

// Whether the old system can have known of the ending when it wrote or renamed the file.
bool covers(const FileReport& file, const Ending& ending) {
  if (ending.occasion != Occasion::kEnding) return false;
  if (ending.time <= file.time + (ending.from_file ? Duration{} : kTick)) return true;
  return ending.state == TaskState::kDone && ending.time <= file.time + kMarkerLead && file.renamed &&
         ending.time <= *file.renamed + kTick;
}

ReportedEnding reported_ending_of(const Task& task, const FileReport& file, TaskState state, Pickup pickup) {
  const auto if_any = [](const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(text);
  };
  return {state,
          {.result_path = if_any(file.path),
           .report_path = if_any(file.report),
           .pickup_required = file.wake,
           .callback_context = file.callback_context,
           .reason = file.reason,
           .ts = file.time,
           .attempt = attempt_for(task),
           .sha256 = file.sha256,
           .data = file.data},
          pickup,
          file.name,
          std::nullopt,
          file.team};
}

Change quarantine_of(const Task& task, const FileReport& file, std::string reason) {
  return Ended{.state = TaskState::kUnknown,
               .attempt = attempt_for(task),
               .reason = file.name + ": " + std::move(reason),
               .pickup = Pickup::kQuarantined,
               .file = file.name,
               .occasion = Occasion::kQuarantine};
}

Change failed_proof(const Task& task, const FileReport& file) {
  return quarantine_of(task, file, "its collector envelope failed the proof");
}

// A wake that the old system built is not proof of delivery, so the debt stays open, as history.
std::optional<Moved> call_off(const Task& task, const std::function<bool(const Ending&)>& chosen) {
  return move_debts(
      task, debts::kAdopt,
      [&](const Ending& ending) { return awaits_first_wake(ending.debt) && chosen(ending); },
      "the old system built its wake");
}

std::optional<Moved> move_one(const Task& task, const Ending& ending, const Transition& transition,
                              std::string detail) {
  return move_debts(
      task, transition, [&](const Ending& each) { return each.ref == ending.ref; }, std::move(detail));
}

Decision with(Decision decision, std::optional<Moved> moved) {
  if (moved) decision.changes.emplace_back(std::move(*moved));
  return decision;
}

// The `unknown` ending that was recorded because the old system's wake file was found without its result.
const Ending* stand_in(const Task& task) {
  const Ending* latest = task.latest_ending(task.attempt());
  const bool is_one = latest != nullptr && latest->state == TaskState::kUnknown &&
                      latest->debt.pickup == Pickup::kAdopted && latest->time == task.old_wake;
  return is_one ? latest : nullptr;
}

// Decides on a file that says that the old system handled an ending or built its wake. If the log lacks that
// ending, the file records it.
Decision decide_sign(const Task& task, const FileReport& file) {
  const bool handled = file.kind == FileKind::kHandled;
  Decision decision{handled ? FileOutcome::kHandled : FileOutcome::kWakeBuilt};
  const auto covered = [&](const Ending& ending) { return covers(file, ending); };
  const Ending* latest = task.latest_ending(task.attempt());
  const bool lacks_ending =
      latest == nullptr ||
      (handled && (stand_in(task) != nullptr || (latest->unproven == file.state && covered(*latest))));
  if (lacks_ending && !precedes_start(task, file)) {
    decision.changes =
        as_new(task, handled ? reported_ending_of(task, file, file.state, Pickup::kAcked)
                             : reported_ending_of(task, file, TaskState::kUnknown, Pickup::kAdopted));
  } else if (std::ranges::none_of(task.endings, covered)) {
    return {FileOutcome::kStale};
  }
  if (!handled) return with(std::move(decision), call_off(task, covered));
  return with(std::move(decision),
              move_debts(task, debts::kAcknowledge, covered, "the old system handled it"));
}

// Nothing that an unproven result says is taken as true, not even that it needs no wake.
Decision decide_unproven(const Task& task, const FileReport& file) {
  ReportedEnding unproven = reported_ending_of(task, file, TaskState::kUnknown, Pickup::kPending);
  unproven.unproven = file.state;
  unproven.result.reason =
      fmt::format("a result says {}, subject to the proof of its collector envelope", name_of(file.state));
  unproven.result.pickup_required = true;
  return {FileOutcome::kPending, as_new(task, std::move(unproven))};
}

Decision decide_new_ending(const Task& task, const FileReport& file, std::optional<FileOutcome> built) {
  if (!built && !file.adopt && file.proof == Proof::kFailed)
    return {FileOutcome::kQuarantined, {failed_proof(task, file)}};
  if (!built && !file.adopt && file.proof == Proof::kPending) return decide_unproven(task, file);
  auto [outcome, pickup] = std::pair(FileOutcome::kOwed, Pickup::kOwed);
  if (built || file.adopt)
    std::tie(outcome, pickup) = std::pair(built.value_or(FileOutcome::kAdopted), Pickup::kAdopted);
  return {file.wake ? outcome : FileOutcome::kNoWake,
          as_new(task, reported_ending_of(task, file, file.state, pickup))};
}

// Whether `file` was written after `ending` had been handled. `sign` is the task's latest sign of handling,
// if the request has one: the log knows only when that was read.
bool follows_handling(const FileReport& file, const Ending& ending, const FileReport* sign) {
  if (ending.debt.pickup != Pickup::kAcked) return false;
  if (sign == nullptr || !covers(*sign, ending))
    return file.time >= ending.debt.since && file.time > ending.time;
  // A copy of the folder loses the time of a rename. But a file that has the name which the rename freed came
  // after it.
  if (sign->name.starts_with(file.name)) return file.time > sign->time;
  return file.time > std::max(sign->time, sign->renamed.value_or(Time{}));
}

// The old system builds a wake for each content, so the one that it built for `ending` was not for `file`.
bool follows_old_wake(const FileReport& file, const Ending& ending, const Task& task) {
  return ending.debt.pickup == Pickup::kAdopted && ending.from_file && !file.adopt && !file.path.empty() &&
         !has_content(ending, file.sha256) &&
         file.time > std::max(ending.time, task.old_wake.value_or(Time{})) + kResultLag;
}

Decision decide_ending(const Task& task, const FileReport& file, bool in_ledger, const FileReport* sign) {
  std::optional<FileOutcome> built;
  if (in_ledger) built = FileOutcome::kInLedger;
  if (file.kind == FileKind::kProcessed) built = FileOutcome::kWakeBuilt;
  if (precedes_start(task, file)) return {FileOutcome::kStale};

  if (const Ending* awaited = stand_in(task); awaited != nullptr && file.time <= awaited->time + kResultLag) {
    return with(decide_new_ending(task, file, built.value_or(FileOutcome::kWakeBuilt)),
                move_one(task, *awaited, debts::kDrop, "its result was found"));
  }
  const Ending* latest = task.latest_ending(task.attempt());
  const ReportedEnding reported = reported_ending_of(task, file, file.state, Pickup::kOwed);
  if (latest == nullptr || latest->unproven || !matches(*latest, reported) || file.proof == Proof::kFailed) {
    return is_stale(task, file) ? Decision{FileOutcome::kStale} : decide_new_ending(task, file, built);
  }
  // A row of the ledger speaks for one file, not for each later one with the same bytes.
  const bool is_row_spent = built == FileOutcome::kInLedger && has_content(*latest, file.sha256);
  if ((!built || is_row_spent) &&
      (follows_handling(file, *latest, sign) || follows_old_wake(file, *latest, task)))
    return decide_new_ending(task, file, std::nullopt);
  // An old file may be about an earlier ending in the same state, so it says nothing of this one's wake.
  if (latest->time > file.time + kMarkerLead) return {FileOutcome::kStale};
  Decision repeat{file.wake ? built.value_or(FileOutcome::kRepeat) : FileOutcome::kNoWake,
                  as_repeat(task, *latest, reported)};
  if (!built || !file.wake) return repeat;
  return with(std::move(repeat), call_off(task, [&](const Ending& ending) { return &ending == latest; }));
}

Decision decide_unread(const Task& task, const FileReport& file, bool in_ledger, const FileReport* sign) {
  switch (file.kind) {
    case FileKind::kEnding:
    case FileKind::kProcessed:
      return decide_ending(task, file, in_ledger, sign);
    case FileKind::kHandled:
    case FileKind::kWakeBuilt:
      return decide_sign(task, file);
    case FileKind::kLedgerRow: {
      const auto moved =
          call_off(task, [&](const Ending& ending) { return has_content(ending, file.sha256); });
      return with({moved ? FileOutcome::kInLedger : FileOutcome::kRepeat}, moved);
    }
    case FileKind::kUntrusted:
      break;
  }
  if (is_stale(task, file)) return {FileOutcome::kStale};
  return {FileOutcome::kQuarantined, {quarantine_of(task, file, file.reason)}};
}

Decision decide_proven(const Task& task, const FileReport& file, const Ending& unproven) {
  const Ending& latest = *task.latest_ending(unproven.attempt);
  // The collector must still hear of it, but the state belongs to the later ending.
  if (!latest.unproven && latest.time > unproven.time) {
    return with({FileOutcome::kOwed}, move_one(task, unproven, debts::kRequeue, "its proof passed"));
  }
  ReportedEnding proven = reported_ending_of(task, file, file.state, Pickup::kOwed);
  proven.result.attempt = unproven.attempt;
  return {file.wake ? FileOutcome::kOwed : FileOutcome::kNoWake, as_new(task, std::move(proven))};
}

// A file that was read before matters again only while its ending awaits the proof.
Decision decide_read(const Task& task, const FileReport& file) {
  const auto pending = [&](const Ending& e) {
    return e.debt.pickup == Pickup::kPending && has_content(e, file.sha256);
  };
  const auto unproven = std::ranges::find_if(task.endings, pending);
  if (file.kind != FileKind::kEnding || unproven == task.endings.end()) return {FileOutcome::kSeen};
  if (file.proof == Proof::kPassed) return decide_proven(task, file, *unproven);
  if (file.proof != Proof::kFailed) return {FileOutcome::kPending};
  return with({FileOutcome::kQuarantined, {failed_proof(task, file)}},
              move_debts(task, debts::kDrop, pending, "it was quarantined"));
}

// Only a sign of handling is about all of a task's endings. Any other file is about one of the latest.
bool may_move(const FileReport& file, const EndingGroup& group) {
  if (file.kind == FileKind::kWakeBuilt) return debts::kWantingWake.contains(group.pickup);
  return file.kind == FileKind::kHandled;
}

// What is dated after `now` was recorded while the clock was ahead, so it came before a file that is new. A
// sign of handling gets no such benefit of the doubt, since it could clear an ending that nobody has seen.
Task before_new_file(Task task, const FileReport& file, Time now) {
  if (file.kind == FileKind::kHandled || file.kind == FileKind::kWakeBuilt) return task;
  const auto correct = [&](Time& time) {
    if (time > now) time = file.time - kTick;
  };
  for (Run& run : task.runs) correct(run.time);
  for (Ending& ending : task.endings) {
    correct(ending.time);
    correct(ending.debt.since);
  }
  return task;
}

void check(const FileReport& file) {
  check_task_id(file.task);
  if (!file.team.empty()) check_name("team", file.team);
  if (file.name.empty() || file.sha256.size() != 64 || !from_hex(file.sha256) || !has_ended(file.state)) {
    throw Error(Code::kInvalid, "a file needs a name, a SHA-256 in hex, and a state other than running");
  }
}

}  // namespace

std::vector<Ingested> read_files(std::span<const FileReport> files, Time now, const TaskAccess& access) {
  std::set<std::string> read_now;
  const auto has_read = [&](const std::string& key) {
    return read_now.contains(key) || access.has_read(key);
  };
  std::map<std::string, const FileReport*> signs;
  std::map<std::string, std::string> teams;  // A bare marker has the team of the result beside it.
  for (const FileReport& file : files) {
    if (file.kind == FileKind::kHandled) signs[file.task] = &file;
    if (!file.team.empty()) teams.try_emplace(file.task, file.team);
  }
  std::vector<Ingested> answers;
  for (FileReport file : files) {
    check(file);
    if (file.team.empty() && teams.contains(file.task)) file.team = teams[file.task];
    FileRead read{file.name, file.sha256, file.time, file.kind};
    std::string key = key_of_file(file.task, read);
    // An ending that was dated in the future would make every later file stale.
    file.time = std::min(file.time, now);

    // A file whose text was erased from the log must not bring it back.
    const FileRead erased{file.name, std::string(kErasedDigest), read.modified, file.kind};
    const bool is_new =
        !has_read(key) && (file.kind == FileKind::kLedgerRow || !has_read(key_of_file(file.task, erased)));
    const Task whole =
        access.task(file.task, [&](const EndingGroup& group) { return is_new && may_move(file, group); });
    const Attempt attempt = current_attempt(whole, access.writer);
    const Task task = local_part(whole, attempt, own_run(whole, attempt, access.writer), access.writer);
    const FileRead row{.sha256 = file.sha256, .kind = FileKind::kLedgerRow};
    Decision decision = is_new ? decide_unread(before_new_file(task, file, now), file,
                                               has_read(key_of_file(file.task, row)), signs[file.task])
                               : decide_read(task, file);
    read.outcome = decision.outcome;
    if (is_new) decision.changes.emplace_back(std::move(read));
    read_now.insert(std::move(key));
    access.add(file.task, std::move(decision.changes));
    answers.push_back({decision.outcome});
  }
  for (std::size_t i = 0; i < files.size(); ++i) {
    const Task task = access.task(files[i].task, [](const EndingGroup&) { return false; });
    answers[i].pickup = task.pickup();
    answers[i].state = task.state();
    answers[i].team = task.team();
  }
  return answers;
}

std::vector<Ingested> preview_files(std::span<const FileReport> files, Time now) {
  std::map<std::string, Task> tasks;
  Fact last;
  const auto task_of = [&](const std::string& id) -> Task& {
    return tasks.try_emplace(id, Task{.id = id}).first->second;
  };
  const auto add = [&](const std::string& id, std::vector<Change> changes) {
    for (Change& change : changes) {
      Task& task = task_of(id);
      const Position position = last.position + 1;
      last = {{.id = std::to_string(number(position))},
              id,
              task.clock + 1,
              time_of(change, &last, now),
              position,
              std::move(change)};
      task = evolve(std::move(task), last);
    }
  };
  const auto whole = [&](const std::string& id, const auto& /*needed*/) { return task_of(id); };
  return read_files(files, now, {whole, add, [](const std::string&) { return false; }});
}

}  // namespace donelog
