#pragma once

// A task as its facts leave it. The `tasks` projection stores these structs, so raise its version with any
// change to their members.

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "engine/base/error.h"
#include "projections/tasks/model/fact.h"

namespace donelog {

Stamp stamp_of(const Fact& fact);

// A start of an attempt, or the expectation of one, which a start replaces. An attempt has several if stores
// started it while they were apart.
struct Run {
  Attempt attempt{};
  Ref ref;
  std::uint64_t clock = 0;
  Position position{};
  Time time;
  std::string team;
  bool has_schedule = false;
  std::vector<ProcessId> processes;  // Dropped once it has ended.
  std::optional<Time> deadline;      // Dropped once it has ended or alerted.
  bool had_process = false;
  bool is_cited = false;  // By an ending.
  bool wake = true;
  std::uint32_t chain = 0;
  std::string fan_out;           // The `--group` that it is a member of.
  std::optional<Duration> idle;  // Dropped once it has ended or alerted.
  bool is_expected = false;
};
BOOST_DESCRIBE_STRUCT(Run, (),
                      (attempt, ref, clock, position, time, team, has_schedule, processes, deadline,
                       had_process, is_cited, wake, chain, fan_out, idle, is_expected))

// An ending, or an alert that is owed like one.
struct Ending {
  Ref ref;
  std::uint64_t clock = 0;
  Position position{};
  Time time;
  Attempt attempt{};  // 0 while it is known only from another store's facts about it.
  TaskState state{};
  CallbackContext callback_context = CallbackContext::kUnresolved;
  Position text{};  // Of the record that holds its reason and report. 0 if it has neither.
  std::string reason_digest;
  std::vector<std::string> contents;  // Short digests of its latest results.
  Debt debt;
  Occasion occasion = Occasion::kEnding;
  bool from_file = false;
  std::optional<Ref> start;           // Of the run that it is about.
  std::uint32_t chain = 0;            // That run's.
  std::optional<TaskState> unproven;  // As in `Ended`.

  std::optional<Alert> alert;
  std::string team;
  std::string fan_out;
  std::optional<Duration> duration;
  Position started{};  // Of its start, which holds its title, for when the task has forgotten that run.
  Position repeat{};   // Of the latest result that repeats it.
  std::optional<Ref> reopens;
  std::optional<Time> first_moved;
  std::vector<Debt> escalations;  // In order of collector.

  // From when it counts as open. A success in a fan-out was meant to wait for its wake.
  Time opened() const { return waits_for_members() ? first_moved.value_or(time) : time; }
  bool waits_for_members() const { return !fan_out.empty() && state == TaskState::kDone; }
  // Its debt, or in an escalation the one to `collector`, which is null before the first try.
  const Debt* debt_in(Round round, std::string_view collector) const;
  bool has_arrived() const { return attempt != Attempt{}; }
  bool is_open() const { return has_arrived() && donelog::is_open(debt.pickup); }
};
BOOST_DESCRIBE_STRUCT(Ending, (),
                      (ref, clock, position, time, attempt, state, callback_context, text, reason_digest,
                       contents, debt, occasion, from_file, start, chain, unproven, alert, team, fan_out,
                       duration, started, repeat, reopens, first_moved, escalations))

Queue queue_of(const Ending& ending);

// An escalation that has been tried.
struct Escalated {
  std::string collector;
  Queue queue{};

  auto operator<=>(const Escalated&) const = default;
};
BOOST_DESCRIBE_STRUCT(Escalated, (), (collector, queue))

// What decides the lists that an open ending is in.
struct EndingKind {
  Queue queue{};
  Pickup pickup{};
  TaskState state{};
  std::string team;
  std::string fan_out;    // While it waits for the other members.
  std::string collector;  // Of its latest wake.
  std::vector<Escalated> escalations;

  auto operator<=>(const EndingKind&) const = default;
};
BOOST_DESCRIBE_STRUCT(EndingKind, (), (queue, pickup, state, team, fan_out, collector, escalations))

// Open endings of one task that are of one kind.
struct EndingGroup : EndingKind {
  std::uint64_t count = 0;
  Position first{};  // The lowest position among them. The rest is said of that ending and its debts.
  Time time;         // As `Ending::opened`.
  Time since;
  Position moved{};

  const EndingKind& kind() const { return *this; }
};
BOOST_DESCRIBE_STRUCT(EndingGroup, (),
                      (queue, pickup, state, team, fan_out, collector, escalations, count, first, time, since,
                       moved))

EndingGroup group_of(const Ending& first, std::uint64_t count = 1);

// The clock of a task's latest `HeldBack` fact with this cause.
struct Hold {
  std::string cause;
  std::uint64_t clock = 0;
};
BOOST_DESCRIBE_STRUCT(Hold, (), (cause, clock))

// What the rules need to know of a task's past. It stays small however long that is. It holds each writer's
// latest ending for a run of a recent attempt, and the newest open endings. Older open ones are its backlog,
// which is only counted here: a rule that needs some of them is given a copy that has them in `endings`.
struct Task {
  std::string id;
  std::uint64_t clock = 0;
  std::vector<Run> runs;             // In order of attempt, then of clock and identity.
  std::vector<Ending> endings;       // Likewise.
  std::optional<Time> old_wake;      // When the old system last built a wake for it.
  std::vector<EndingGroup> backlog;  // In order of kind.
  std::vector<Hold> holds;           // In order of cause.

  bool exists() const { return attempt() != Attempt{}; }
  // The highest attempt, or 0.
  Attempt attempt() const;
  // That of the highest attempt, which is running or expected while any of its runs is live.
  TaskState state() const;
  // That of the highest attempt which has one.
  std::string team() const;
  // Whether that attempt is running, or an earlier one still has a process.
  bool is_running() const { return state() == TaskState::kRunning || !runs_before(attempt()).empty(); }
  // Whether it is running or expected, or has an open ending.
  bool is_active() const {
    return exists() && (is_running() || state() == TaskState::kExpected || open_count() > 0);
  }
  // Null if that attempt was not started.
  const Run* run(Attempt of) const;
  // The run with this start, or else that.
  const Run* run_cited(const std::optional<Ref>& start, Attempt of) const;
  // A run ends by an ending that cites it. If it has no process, it is tied to no machine, and an ending of
  // its attempt that cites no run will do too.
  bool is_live(const Run& run) const;
  // Those of attempts before `of` that are live and have a process.
  std::vector<const Run*> runs_before(Attempt of) const;
  // The last that is live, or null.
  const Run* live_run(Attempt of) const;
  // Null if that attempt has no ending. A death gives way to any other ending of the same run.
  const Ending* latest_ending(Attempt of) const;
  // Those in `endings`, oldest first.
  std::vector<const Ending*> open_endings() const;
  // All open endings: the backlog's groups, and one for each of the others.
  std::vector<EndingGroup> open_groups() const;
  std::uint64_t open_count() const;
  // That of the newest open ending, else acked or none.
  Pickup pickup() const;
};
BOOST_DESCRIBE_STRUCT(Task, (), (id, clock, runs, endings, old_wake, backlog, holds))

// An attempt of this store that has no ending, and has a process, a deadline or a silence to watch.
struct WatchedAttempt {
  std::string task;
  Attempt attempt{};
  std::vector<ProcessId> processes;
  std::optional<Time> deadline;  // None once it has alerted, or a later attempt has started.
  std::string start;             // The id of its start. A restored store can have two for one attempt.
  Time started;
  std::optional<Duration> idle;  // None as for the deadline.
};

// Nothing if the run has none of those.
std::optional<WatchedAttempt> watched_attempt_of(const Task& task, const Run& run);

// Never refuses. Facts of one writer must come in order; those of different writers may interleave in any
// way, and give the same result but for positions. No ending that the fact cites may be in the backlog.
Task evolve(Task task, const Fact& fact);

// Takes out the open endings that belong in the backlog. The caller counts them there.
std::vector<Ending> take_surplus(Task& task);
void sort_endings(Task& task);

// The form in which `Ending::contents` holds a SHA-256.
std::string short_digest(std::string_view sha256);

// The forms in which the projection keeps these. Decoding anything else throws `unreadable_task`.
std::string encode_task(const Task& task);
Task decode_task(std::string_view text);
std::string encode_ending(const Ending& ending);
Ending decode_ending(std::string_view text);
std::string encode_kind(const EndingKind& kind);  // No result starts with another.
Error unreadable_task();

}  // namespace donelog
