#pragma once

// What stands between an ending and the collector, in words, with the command that helps.

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "projections/tasks/unrecorded.h"
#include "projections/tasks/views/status.h"
#include "projections/tasks/views/summary.h"
#include "projections/wakes/runner/heartbeat.h"

namespace donelog {

// What bears on wakes, besides a task's own state.
struct Circumstances {
  std::string store;
  Time now;
  RunnerHealth runner;
  UnrecordedCount unrecorded;
  std::optional<Role> role;
  bool is_cut_off = false;       // It is in a fleet, and no relay is connected.
  std::optional<Time> retry_at;  // As in `Summary`.
  std::string damage;            // What the owner's check of old data has found.
};

// It reads the store's folder, and needs no owner. Here and below, an empty `store` is one on a server, whose
// runner is taken to be well, and whose commands name no store.
Circumstances circumstances_of(const std::string& store, Time now, const Summary& summary);

enum class Cause {
  kRunning,
  kOverdue,
  kSendingOff,
  kNoRunner,
  kCapped,
  kBackoff,
  kDue,
  kSending,
  kParked,
  kUncertain,
  kAwaitingAck,
  kProof,
  kQuarantined,
  kAdopted,
  kHeld,
  kUnrecorded,
  kRefused,
  kSentElsewhere,
  kNoSender,
  kAwaitingLog,
  kRelayDown,
  kRunnerStuck,
  kExpected,
  kIdle,
  kNotStarted,
  kGroup,
  kPaced,
  kEscalated,
  kAgentWaits,
  kDamage,
  kTwin,
};

constexpr auto names_of(Cause /*unused*/) {
  return std::to_array<std::string_view>(
      {"running",     "overdue",      "sending_off", "no_runner",    "capped",       "backoff",
       "due",         "sending",      "parked",      "uncertain",    "awaiting_ack", "proof",
       "quarantined", "adopted",      "held",        "unrecorded",   "refused",      "sent_elsewhere",
       "no_sender",   "awaiting_log", "relay_down",  "runner_stuck", "expected",     "idle",
       "not_started", "group",        "paced",       "escalated",    "agent_waits",  "damage",
       "twin"});
}

struct Holdup {
  Cause cause{};
  std::optional<Position> position;  // Of the ending, if it concerns only one.
  std::string text;                  // Whole sentences, on one printable line.
  std::string command;               // For a shell, with the store named. Empty if waiting will do.
};
BOOST_DESCRIBE_STRUCT(Holdup, (), (cause, position, text, command))

// A task's holdups, with the one to deal with first at the front. None means that nothing is left to do.
std::vector<Holdup> holdups_of(const Status& status, const Circumstances& circumstances);

// The holdups of the whole store, where `unsent` endings wait on a runner.
std::vector<Holdup> holdups_of_store(std::uint64_t unsent, const Circumstances& circumstances);

// Whole sentences, if a store of the fleet has heard another under its id within the last day.
std::optional<std::string> twin_warning(const std::optional<Role>& role, Time now);

// For a runner that is `stuck`: a clause with no stop.
std::string stuck_clause(const RunnerHealth& runner);
// The command that lets a stopped process go on.
std::string resume_command(std::int32_t pid);

// One word for bash. Text that would mislead a reader is spelled byte by byte.
std::string inert_word(std::string_view text);
// `donelog WORDS --store STORE`, on one printable line that bash reads back as those words.
std::string command_line(const std::vector<std::string>& words, const std::string& store);
// The command that turns sending on. `enable_file` is absolute.
std::string enable_command(const std::string& enable_file);
// The command that acknowledges just these endings of a task.
std::string ack_command(const std::string& task, const std::vector<Position>& endings,
                        const std::string& store);

}  // namespace donelog
