#include "projections/restore/epoch.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/json/codec.h"
#include "engine/log/own_source.h"
#include "engine/subscription/local_cursors.h"
#include "projections/tasks/commands/writer_identity.h"
#include "projections/tasks/unrecorded.h"
#include "projections/wakes/due/local_wakes.h"

namespace donelog {
namespace {

struct RestoreNote {
  std::uint64_t epoch = 0;
  Position through{};
  bool salvaged = false;
  std::optional<std::uint64_t> lost;
};
BOOST_DESCRIBE_STRUCT(RestoreNote, (), (epoch, through, salvaged, lost))

// What a cursor knows of records that are gone would make it skip those that take their positions.
void move_back_cursors(LocalLog& log, StateStore& state, const Clock& clock) {
  LocalCursors cursors(log, state, clock);
  const Position head = log.head();
  for (const CursorStatus& cursor : cursors.list()) {
    const auto parked = cursors.parked(cursor.name, {}, 1);
    cursors.seek(cursor.name, std::min({cursor.position + 1, head + 1,
                                        parked.empty() ? kLastPosition : parked[0].position}));
  }
}

void end_attempts_whose_processes_are_gone(TaskService& tasks) {
  for (const WatchedAttempt& watched : tasks.watched_attempts()) {
    const auto is_gone = [](const ProcessId& process) { return probe(process) == Liveness::kGone; };
    if (watched.processes.empty() || !std::ranges::all_of(watched.processes, is_gone)) {
      tasks.alert_if_overdue(watched.task, watched.attempt);
      continue;
    }
    tasks.execute(Exited{
        .task = watched.task,
        .attempt = watched.attempt,
        .reason =
            "its processes were gone when the store was restored, so its real ending may have been lost",
        .start = watched.start});
  }
}

void vouch_anew(Redaction left, LocalLog& log, const Clock& clock) {
  const auto take_some = [](std::vector<Voucher>& all) {
    constexpr std::size_t kInAnEvent = 4096;
    const auto start = all.end() - static_cast<std::ptrdiff_t>(std::min(all.size(), kInAnEvent));
    std::vector<Voucher> some(start, all.end());
    all.erase(start, all.end());
    return some;
  };
  while (!left.stubs.empty() || !left.remnants.empty()) {
    const Redaction some{
        "the salvage found these, and not their event", take_some(left.stubs), {}, take_some(left.remnants)};
    log.append(std::array{redaction_event(log.id(), some, clock.now())}, {});
  }
}

void find_touched(std::span<const Gap> gaps, TaskService& tasks, Epoch& epoch) {
  for (const Gap& gap : gaps) {
    for_each_record(tasks.log(), {.from = gap.first, .to = gap.last}, [&](const Record& mark) {
      const std::string stream = mark.stream();
      const std::string type = mark.event()["data"]["type"].string();
      epoch.may_lack_redactions = epoch.may_lack_redactions || type.empty() || type == kRedactionType;
      if (stream.starts_with(kUnknownStream)) return;
      epoch.streams.insert(stream);
      if (is_task_id(stream) && (type.starts_with("task.") || tasks.lock().table().task(stream).exists()))
        epoch.tasks.insert(stream);
    });
  }
}

void quarantine(const std::string& task, TaskService& tasks) {
  auto locked = tasks.lock();
  Transaction transaction = locked.begin();
  transaction.run([&] {
    transaction.add(
        task, Ended{.state = TaskState::kUnknown,
                    .attempt = std::max(transaction.task(task).attempt(), Attempt{1}),
                    .reason = "some of its records were lost to damage, and an ending may be among them",
                    .pickup = Pickup::kQuarantined,
                    .occasion = Occasion::kQuarantine});
  });
}

}  // namespace

Epoch begin_epoch(LocalLog& log, StateStore& state, TaskService& tasks, const Origin& origin,
                  const Clock& clock) {
  if (origin.salvaged && origin.lost != 0U) move_back_cursors(log, state, clock);

  const std::string source = own_source(log.id());
  const std::string type(kRestoredType);
  const RestoreNote note{log.count({source, {type}}, {}) + 2, log.head(), origin.salvaged, origin.lost};
  const Event restored(Draft{.id = random_hex(16),
                             .source = source,
                             .type = type,
                             .time = clock.now(),
                             .data = {json::encode(note)}});
  log.append({&restored, 1}, {});
  vouch_anew(origin.unvouched, log, clock);
  tasks.become_new_writer();

  // First, so that an attempt which did finish is not taken for dead.
  Epoch epoch{note.epoch, inherit_unrecorded(origin.store, tasks)};
  end_attempts_whose_processes_are_gone(tasks);
  epoch.doubted = LocalWakes(tasks).doubt_wakes();
  find_touched(origin.gaps, tasks, epoch);
  for (const std::string& task : epoch.tasks) quarantine(task, tasks);
  return epoch;
}

}  // namespace donelog
