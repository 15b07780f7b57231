#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "projections/rules/fact.h"

namespace donelog {

// A fact's place among its task's facts. Every store agrees on it.
struct Stamp {
  std::uint64_t term = 0;
  std::uint64_t clock = 0;
  std::string writer;
  auto operator<=>(const Stamp&) const = default;
};
BOOST_DESCRIBE_STRUCT(Stamp, (), (term, clock, writer))

Stamp stamp_of(const Fact& fact);

// Where an ending's debt stands.
struct Debt {
  Pickup pickup = Pickup::kOwed;
  std::string wake;
  bool reminder = false;
  std::uint32_t failures = 0;
  std::optional<Time> retry_at;
  Time since;
  Stamp stamp;  // Of the fact that set all this.
};

using DebtTest = std::function<bool(const Debt&)>;

// Of two facts about a debt, the one of higher rank decides: nothing reopens a closed debt, and otherwise the
// later fact wins.
inline auto rank_of(Pickup pickup, std::uint64_t term, std::uint64_t clock, std::string_view writer) {
  return std::tuple(pickup == Pickup::kAcked, !is_open(pickup), term, clock, writer);
}

// A start of an attempt. An attempt has several if stores started it while they were apart.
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
};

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
  std::optional<Ref> start;  // Of the run that it is about.
  std::uint32_t chain = 0;   // That run's.

  bool has_arrived() const { return attempt != Attempt{}; }
  bool is_open() const { return has_arrived() && donelog::is_open(debt.pickup); }
};

// What the rules need to know of a task's past. It stays small however long that is: an ending is kept while
// it is open, or is its writer's latest for a run of a recent attempt.
struct Task {
  std::string id;
  std::uint64_t clock = 0;
  std::vector<Run> runs;         // In order of attempt, then of clock and identity.
  std::vector<Ending> endings;   // Likewise.
  std::optional<Time> old_wake;  // When the old system last built a wake for it.

  bool exists() const { return attempt() != Attempt{}; }
  // The highest attempt, or 0.
  Attempt attempt() const;
  // That of the highest attempt, which is running while any of its runs is live.
  TaskState state() const;
  // Null if that attempt was not started.
  const Run* run(Attempt of) const;
  // A run ends by an ending that cites it. If it has no process, it is tied to no machine, and an ending of
  // its attempt that cites no run will do too.
  bool is_live(const Run& run) const;
  // Those of attempts before `of` that are live and have a process.
  std::vector<const Run*> runs_before(Attempt of) const;
  // The last that is live, or null.
  const Run* live_run(Attempt of) const;
  // Null if that attempt has no ending. A death gives way to any other ending of the same run.
  const Ending* latest_ending(Attempt of) const;
  // Oldest first.
  std::vector<const Ending*> open_endings() const;
  // That of the newest open ending, else acked or none.
  Pickup pickup() const;
};

// Never refuses. Facts of one writer must come in order; those of different writers may interleave in any
// way, and give the same result but for positions.
Task evolve(Task task, const Fact& fact);

// The form in which `Ending::contents` holds a SHA-256.
std::string short_digest(std::string_view sha256);

// The form in which the projection keeps a task. `decode_task` throws kDamaged for anything else.
std::string encode_task(const Task& task);
Task decode_task(std::string_view text);

}  // namespace donelog
