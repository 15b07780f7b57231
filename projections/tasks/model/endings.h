#pragma once

// The rules for endings and acknowledgements. Each is pure: it may refuse, reads no clock and changes
// nothing.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "projections/tasks/model/task.h"
#include "projections/tasks/tasks.h"

namespace donelog {

// The SHA-256, in hex, of what a `finish` says: its state, reason, report and data.
std::string content_digest(const Finish& finish);

// The attempt that it names, else this store's current one as of its time.
Attempt attempt_of(const Task& task, const Finish& finish, std::string_view writer);

// The attempt that runs after the one that `finish` names, if its `run` is gone.
std::optional<Attempt> newer_attempt(const Task& task, const Finish& finish);

// What every road to an ending brings: `finish`, a death or a file.
struct ReportedEnding {
  TaskState state{};
  ResultWritten result;           // Its state, digest of the reason and callback context are filled in here.
  Pickup pickup = Pickup::kOwed;  // Where a new debt starts, if a wake is required.
  std::optional<std::string> file;
};

// Whether `reported` says nothing that `latest` does not, by state and reason.
bool matches(const Ending& latest, const ReportedEnding& reported);
bool has_content(const Ending& ending, const std::string& sha256);
// Whether a runner might yet send the first wake for it.
bool may_still_be_sent(const Debt& debt);

// A result that awaits its proof only claims a state. Until then its ending is unknown, with this reason.
std::string reason_of_unproven(TaskState claimed);
bool claims(const Ending& ending, TaskState state);
bool is_unproven(const Ending& ending);

// A result and a new ending, which takes the place of an open claim to its state. Both take the
// task's `local_part`.
std::vector<Change> as_new(const Task& task, ReportedEnding reported);
// Only what is new about a repeat: its content, or that it is to wake nobody.
std::vector<Change> as_repeat(const Task& task, const Ending& latest, ReportedEnding reported);

// Moves those open endings that `chosen` picks. Nothing if it picks none.
std::optional<Moved> move_open(const Task& task, Moved moved,
                               const std::function<bool(const Ending&)>& chosen);

// As new, or as a repeat.
std::vector<Change> decide(const Task& task, const Finish& finish, std::string_view writer, Time now);

// Nothing if the run has ended, has gained a process or is another store's.
std::vector<Change> decide(const Task& task, const Exited& exited, std::string_view writer, Time now);

// Nothing if no ending is left to clear. Throws kConflict if it is not clear which ending is meant.
std::optional<Moved> decide(const Task& task, const AckTarget& target);

// Clears those of a wake's endings that are still open.
std::optional<Moved> decide_wake_ack(const Task& task, const std::string& wake,
                                     const std::vector<Ref>& carried);

std::optional<Moved> decide_adopted_ack(const Task& task);

// Nothing if every open ending is waiting for its first try already. A debt `is_stranded` if it waits on
// a machine that may never be heard from again.
std::optional<Moved> decide_requeue(const Task& task, const DebtTest& is_stranded);

}  // namespace donelog
