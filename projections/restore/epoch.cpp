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

}  // namespace

Epoch begin_epoch(LocalLog& log, StateStore& state, TaskService& tasks, const Origin& origin,
                  const Clock& clock) {
  if (origin.salvaged && origin.lost != 0U) move_back_cursors(log, state, clock);

  const std::string source = own_source(log.id());
  const std::string type(kRestoredType);
  const RestoreNote note{log.count({source, {type}}, {}) + 2, log.head(), origin.salvaged, origin.lost};
  std::vector<Event> events{Event(Draft{.id = random_hex(16),
                                        .source = source,
                                        .type = type,
                                        .time = clock.now(),
                                        .data = {json::encode(note)}})};
  if (!origin.unvouched.empty()) {
    events.push_back(redaction_event(
        log.id(), {"the salvage found these stubs, and not their redaction event", origin.unvouched},
        clock.now()));
  }
  log.append(events, {});
  tasks.become_new_writer();

  // First, so that an attempt which did finish is not taken for dead.
  const std::uint64_t unrecorded = inherit_unrecorded(origin.store, tasks);
  end_attempts_whose_processes_are_gone(tasks);
  return {note.epoch, unrecorded, LocalWakes(tasks).doubt_wakes()};
}

}  // namespace donelog
