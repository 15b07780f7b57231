#pragma once

// What the log can say about a task. Each fact is one event; docs/reference/format.md shows them as JSON.
//
// To add a kind, declare its struct here and list it in `Change`. The compiler then names each place that
// must handle it. Each struct has:
//   kTypes       the types of its events, after "task."
//   kReserved    how many of those types, from the first, `emit` refuses. They are the ones that 0.1.0 had:
//   an
//                application may be emitting events under any other name already.

#include <array>
#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/log/event.h"
#include "engine/log/record.h"
#include "engine/process/identity.h"
#include "projections/tasks/model/debt.h"
#include "projections/tasks/model/file_kinds.h"
#include "projections/tasks/model/vocabulary.h"

namespace donelog {

// An event's identity, which is the same in every store. Its position is not.
struct Ref {
  std::string source;
  std::string id;
  auto operator<=>(const Ref&) const = default;
};
BOOST_DESCRIBE_STRUCT(Ref, (), (source, id))

// A restored store has its old source, but may have lost events that other stores hold. So its ids end in
// `~EPOCH`, and it counts as another writer: its source, and that ending. One writer's facts have one order.
inline constexpr char kEpochMark = '~';
std::string writer_of(const Ref& ref);
std::string_view source_of(std::string_view writer);

// An attempt has started, or `is_expected` to.
struct Started {
  static constexpr std::array kTypes{"started", "expected"};
  static constexpr std::size_t kReserved = 1;

  Attempt attempt{};
  std::string team;
  std::string schedule_id;
  std::optional<ProcessId> process;
  std::optional<Time> deadline;
  std::optional<bool> wake;            // None means true.
  std::optional<std::uint32_t> chain;  // None means 0.
  std::string group;
  std::optional<Duration> idle;
  std::string title;  // This and the directory are free text, which task state does not hold.
  std::string directory;
  std::optional<bool> is_run;  // Its process is `donelog run`.
  bool is_expected = false;    // Then its deadline is for its start.
};
BOOST_DESCRIBE_STRUCT(Started, (),
                      (attempt, team, schedule_id, process, deadline, wake, chain, group, idle, title,
                       directory, is_run))

// A run's start turned out to be dated in the future, so its deadline counts from this fact.
struct DeadlineMoved {
  static constexpr std::array kTypes{"deadline_moved"};
  static constexpr std::size_t kReserved = 0;

  Attempt attempt{};
  Time deadline;
  Ref start;
};
BOOST_DESCRIBE_STRUCT(DeadlineMoved, (), (attempt, deadline, start))

struct Attached {
  static constexpr std::array kTypes{"attached"};
  static constexpr std::size_t kReserved = 1;

  Attempt attempt{};
  ProcessId process;
  Ref start;                     // Of the run that it joins.
  std::optional<bool> launched;  // By `donelog run`. Any other process was only named.
};
BOOST_DESCRIBE_STRUCT(Attached, (), (attempt, process, start, launched))

// What an executor reported.
struct ResultWritten {
  static constexpr std::array kTypes{"result_written"};
  static constexpr std::size_t kReserved = 1;

  std::string task_id;
  std::string terminal_state;
  std::optional<std::string> result_path;
  std::optional<std::string> report_path;
  bool callback_schedule_created = false;
  bool pickup_required = true;
  CallbackContext callback_context = CallbackContext::kUnresolved;
  std::string reason;
  Time ts;

  Attempt attempt{};
  std::string sha256;          // Of the content.
  std::string reason_digest;   // Lets reasons be compared in task state. Empty for no reason.
  std::optional<Ref> repeats;  // None if a new ending follows.
  json::Raw data;
};
BOOST_DESCRIBE_STRUCT(ResultWritten, (),
                      (task_id, terminal_state, result_path, report_path, callback_schedule_created,
                       pickup_required, callback_context, reason, ts, attempt, sha256, reason_digest, repeats,
                       data))

// What opens a debt. Only an ending sets its attempt's state.
enum class Occasion { kEnding, kAlert, kQuarantine, kReopening };

// The last that an executor printed. With `2>&1`, all of it is in `stdout`.
struct LastOutput {
  std::string stdout;
  std::string stderr;
  std::string log;  // From the file that `--log` named.
};
BOOST_DESCRIBE_STRUCT(LastOutput, (), (stdout, stderr, log))

// The closed ending that a reopening owes again. It has no text of its own.
struct Reopened {
  Ref ending;
  TaskState state{};
};
BOOST_DESCRIBE_STRUCT(Reopened, (), (ending, state))

struct Ended {
  // The first seven are one for each `TaskState` through unknown, where running stands for an alert.
  static constexpr std::array kTypes{"overdue", "done",    "failed",      "blocked",   "escalated",
                                     "died",    "unknown", "quarantined", "cancelled", "reopened"};
  static constexpr std::size_t kReserved = 8;

  TaskState state{};
  Attempt attempt{};
  std::string reason;
  std::optional<std::string> report;
  Pickup pickup = Pickup::kOwed;  // Where its debt starts.
  CallbackContext callback_context = CallbackContext::kUnresolved;
  std::string sha256;  // Of its result, if it has one.
  std::string reason_digest;
  std::optional<std::string> file;  // That it came from.
  Occasion occasion = Occasion::kEnding;
  // Of the run that it is about. Stores that are apart can each start an attempt of the same number.
  std::optional<Ref> start;
  // The state that a result file gives, while that awaits its proof. It is stored as `reason_digest`.
  std::optional<TaskState> unproven;
  std::optional<Alert> alert;       // None with the state running means overdue.
  std::optional<std::string> team;  // None means that of its run, if it has one.
  std::string group;
  std::optional<Duration> duration;  // Since its start.
  std::string directory;             // Where `finish` ran, if the attempt had no start.
  std::optional<LastOutput> output;
  std::optional<Reopened> reopens;
};
BOOST_DESCRIBE_STRUCT(Ended, (),
                      (attempt, reason, report, pickup, callback_context, sha256, reason_digest, file, start,
                       alert, team, group, duration, directory, output, reopens))

// Some endings took a step. It states where they now stand in full, so that of two such facts the later one
// decides, in whichever order they arrive.
struct Moved {
  // One for each `Step`, and then for each step of a try at an escalation.
  static constexpr std::array kTypes{"pickup_held",
                                     "wake_built",
                                     "wake_sent",
                                     "wake_failed",
                                     "wake_uncertain",
                                     "requeued",
                                     "acked",
                                     "escalation_built",
                                     "escalation_sent",
                                     "escalation_failed",
                                     "escalation_uncertain"};
  static constexpr std::size_t kReserved = 7;

  Step step{};
  std::vector<Ref> endings;
  Pickup pickup{};
  std::string wake;
  bool reminder = false;  // That wake is one.
  std::uint32_t failures = 0;
  std::optional<Time> retry_at;
  std::string detail;
  std::string receipt;
  std::optional<std::uint32_t> wakes_per_hour;  // The cap that the wake counts against, on one of its facts.
  // The fleet's term in which a wake was last built for them. What a sender goes on to record after it was
  // replaced must not undo its successor's work.
  std::optional<std::uint64_t> term;
  std::vector<std::string> replaces;  // On an intent: the failed wakes that these endings were in.
  // The sender took another wake just before it was given these again. If it fails, they may be the cause.
  std::optional<bool> suspect;
  // No reminder is to follow. It is stored as `reminder`, on a step that is not part of a try.
  bool waives_reminder = false;
  std::string collector;    // That the wake goes to.
  bool escalation = false;  // It moves the endings' escalations to that collector, and not their debts.
  std::string by;           // Who acknowledged.
  std::string note;         // Their free text.
  std::string token;        // The name of the one that they had.

  Round round() const { return round_of(reminder, escalation); }
};
BOOST_DESCRIBE_STRUCT(Moved, (),
                      (endings, pickup, wake, reminder, failures, retry_at, detail, receipt, wakes_per_hour,
                       term, replaces, suspect, collector, by, note, token))

// A runner left the task's open endings unsent. It is recorded once for each cause, until another ending
// comes.
struct HeldBack {
  static constexpr std::array kTypes{"wake_held_back"};
  static constexpr std::size_t kReserved = 0;

  std::string cause;   // A word, such as `key_missing`.
  std::string detail;  // In donelog's own words.
};
BOOST_DESCRIBE_STRUCT(HeldBack, (), (cause, detail))

// The reader of marker files read a file. This is how each is read once, and why one that changed nothing did
// not.
struct FileRead {
  static constexpr std::array kTypes{"file_read"};
  static constexpr std::size_t kReserved = 1;

  std::string name;
  std::string sha256;
  Time modified;
  FileKind kind{};
  FileOutcome outcome{};
};
BOOST_DESCRIBE_STRUCT(FileRead, (), (name, sha256, modified, kind, outcome))

using Change =
    std::variant<Started, DeadlineMoved, Attached, ResultWritten, Ended, Moved, HeldBack, FileRead>;

struct Fact {
  Ref ref;
  std::string task;
  // One more than the task's highest that the writer had seen. With the writer it orders the task's facts the
  // same way in every store, whatever the wall clocks say.
  std::uint64_t clock = 0;
  Time time;
  Position position{};
  Change change;
};

// The extension attribute that holds `Fact::clock`.
inline constexpr std::string_view kClockAttribute = "taskclock";

// What a redaction leaves of a digest, which could confirm a guess at the text.
inline constexpr std::string_view kErasedDigest = "erased";

// A step that takes `transition`, with no endings yet.
Moved moved_by(const Transition& transition, std::string detail = {});

// The `reason_digest` that marks an ending as `unproven` in this state.
std::string_view unproven_mark(TaskState state);

// A result and the ending that follows it are dated by the result, and all else by `now`.
Time time_of(const Change& change, const Fact* before, Time now);

std::span<const Ref> endings_cited_by(const Fact& fact);

// The same step as facts of a bounded size, however many endings take it.
std::vector<Moved> in_pieces(Moved moved);

// Whether it is the intent to send a wake, or the outcome of one.
bool is_of_a_try(const Moved& moved);

// Calls `edit` on each piece of free text in the fact, and drops its `data`. Task state depends on no more
// than whether a piece is empty. Returns whether the fact has any.
bool edit_free_text(Fact& fact, const std::function<void(std::string&)>& edit);

// Puts kErasedDigest in the place of each digest of free text or of a file.
void erase_digests(Fact& fact);

// Throws kInvalid if the fact is too large.
Event to_event(const Fact& fact);

// Nothing if the record is not one of donelog's task events.
std::optional<Fact> to_fact(const Record& record);

// Throws kInvalid if `event` has a source or a type that only donelog may write.
void refuse_reserved(const Event& event);

}  // namespace donelog
