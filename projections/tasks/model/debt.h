#pragma once

// The life of a debt: the states that an ending passes through on its way to the collector, the sets of them
// that code asks about, and the transitions between them.

#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include <boost/describe/class.hpp>

#include "engine/base/enums.h"
#include "engine/base/time.h"
#include "engine/log/record.h"

namespace donelog {

// How far an ending has come on its way to the collector.
enum class Pickup {
  kOwed,         // A wake is due, now or after a backoff.
  kBuilt,        // A runner has recorded its intent to send, and no outcome yet.
  kSent,         // The sender took it.
  kUncertain,    // It may or may not have gone out, so it is not sent again unasked.
  kParked,       // The sender failed past the retry limit. It is still tried, slowly.
  kPending,      // It awaits its proof.
  kQuarantined,  // It came from a file that cannot be trusted.
  kAdopted,      // History with no sign of handling.
  kHeld,         // It needs the collector, but was not to wake it.
  kAcked,        // Closed by an acknowledgement.
  kNone,         // It never needed the collector.
};

constexpr auto names_of(Pickup /*unused*/) {
  return std::to_array<std::string_view>({"owed", "built", "sent", "uncertain", "parked", "pending",
                                          "quarantined", "adopted", "held", "acked", "none"});
}

class PickupSet {
 public:
  constexpr PickupSet(std::initializer_list<Pickup> states) {
    for (const Pickup state : states) bits_ |= 1U << number(state);
  }
  constexpr bool contains(Pickup state) const { return (bits_ >> number(state) & 1U) != 0; }

 private:
  unsigned bits_ = 0;
};

// The kinds of fact that move a debt. Each is one type of event.
enum class Step : std::uint8_t { kCalledOff, kBuilt, kSent, kFailed, kUncertain, kRequeued, kAcked };

// Every way in which a debt moves.
struct Transition {
  std::string_view name;
  Step step;
  PickupSet from;
  std::optional<Pickup> to;  // None means that the state stays.
};

namespace debts {

using enum Pickup;

// It is in the inbox.
inline constexpr PickupSet kOpen{kOwed,    kBuilt,       kSent,    kUncertain, kParked,
                                 kPending, kQuarantined, kAdopted, kHeld};
// Only a runner can move it on.
inline constexpr PickupSet kAwaitingRunner{kOwed, kBuilt, kParked};
// A wake is still to come, unless one is called off.
inline constexpr PickupSet kWantingWake{kOwed, kBuilt, kParked, kPending};
// A wake went out, or may have.
inline constexpr PickupSet kWoken{kSent, kUncertain};
// Somebody should look at it.
inline constexpr PickupSet kStuck{kUncertain, kParked, kQuarantined};
// No wake was asked for.
inline constexpr PickupSet kQuiet{kHeld, kNone};

// clang-format off
inline constexpr Transition
    kBeginWake    {"begin a wake",       Step::kBuilt,     {kOwed, kParked, kSent, kUncertain}, kBuilt},
    kSend         {"send",               Step::kSent,      {kBuilt, kUncertain},                kSent},
    kFail         {"fail",               Step::kFailed,    {kBuilt},                            kOwed},
    kPark         {"park",               Step::kFailed,    {kBuilt},                            kParked},
    kDoubt        {"doubt",              Step::kUncertain, {kOwed, kBuilt, kSent, kUncertain, kParked, kPending}, kUncertain},
    kRequeue      {"requeue",            Step::kRequeued,  kOpen,                               kOwed},
    kAcknowledge  {"acknowledge",        Step::kAcked,     kOpen,                               kAcked},
    kHold         {"hold",               Step::kCalledOff, kWantingWake,                        kHeld},
    kAdopt        {"adopt",              Step::kCalledOff, kWantingWake,                        kAdopted},
    kWaiveReminder{"waive the reminder", Step::kCalledOff, kWoken,                              std::nullopt},
    kDrop         {"drop",               Step::kCalledOff, kOpen,                               kNone};
// clang-format on

inline constexpr std::array kTransitions{kBeginWake,   kSend, kFail,  kPark,          kDoubt, kRequeue,
                                         kAcknowledge, kHold, kAdopt, kWaiveReminder, kDrop};

}  // namespace debts

constexpr bool is_open(Pickup pickup) {
  return debts::kOpen.contains(pickup);
}
constexpr bool awaits_runner(Pickup pickup) {
  return debts::kAwaitingRunner.contains(pickup);
}
constexpr bool is_stuck(Pickup pickup) {
  return debts::kStuck.contains(pickup);
}

// What became of one try at sending a wake.
enum class Outcome { kSent, kFailed, kUncertain };

constexpr auto names_of(Outcome /*unused*/) {
  return std::to_array<std::string_view>({"sent", "failed", "uncertain"});
}

// Nothing unless the step ends a try.
std::optional<Outcome> outcome_of(Step step);

// A fact's place among its task's facts. Every store agrees on it.
struct Stamp {
  std::uint64_t term = 0;
  std::uint64_t clock = 0;
  std::string writer;
  auto operator<=>(const Stamp&) const = default;
};
BOOST_DESCRIBE_STRUCT(Stamp, (), (term, clock, writer))

// Why a wake carries an ending.
enum class Round {
  kFirst,
  kReminder,
  kEscalation,  // To another collector than its own.
};

constexpr Round round_of(bool reminder, bool escalation) {
  if (escalation) return Round::kEscalation;
  return reminder ? Round::kReminder : Round::kFirst;
}

// Where an ending's debt stands. Each of its escalations has one too, which only the steps of a try move.
struct Debt {
  Pickup pickup = Pickup::kOwed;
  std::string wake;       // The latest that carried it, unless it was requeued since.
  std::string collector;  // This and the round are those of that wake.
  Round round = Round::kFirst;
  bool is_requeued = false;      // Someone asked for its wake, so it waits for no other ending.
  bool waives_reminder = false;  // It gets none, since another store may have sent one.
  bool suspect = false;          // As in `Moved`.
  std::uint32_t failures = 0;
  std::optional<Time> retry_at;
  Time since;  // These three are of the fact that set all this.
  Stamp stamp;
  Position moved{};
};
BOOST_DESCRIBE_STRUCT(Debt, (),
                      (pickup, wake, collector, round, is_requeued, waives_reminder, suspect, failures,
                       retry_at, since, stamp, moved))

using DebtTest = std::function<bool(const Debt&)>;

// Whether a runner might yet send the first wake for it.
bool awaits_first_wake(const Debt& debt);

// Of two facts about a debt, the one of higher rank decides: nothing reopens a closed debt, and otherwise the
// later fact wins.
inline auto rank_of(Pickup pickup, std::uint64_t term, std::uint64_t clock, std::string_view writer) {
  return std::tuple(pickup == Pickup::kAcked, !is_open(pickup), term, clock, writer);
}

// What an open debt waits for. A wake that failed leaves its debts in one of the queues of retries.
enum class Queue : std::uint8_t {
  kFirstTries,
  kFanOuts,  // Successes that wait for the other members of their group.
  kRetries,
  kSuspects,   // Retries that failed just after another wake went out, and so are kept apart.
  kReminders,  // Its wake went out, or may have.
  kReminderRetries,
  kReminderSuspects,
  kAges,  // Besides any other: all that are not adopted, by how long they have been open.
  kEscalationRetries,
  kEscalationSuspects,
  kAdopted,
  kNone,
};

// Two for each `Round`.
inline constexpr std::array kRetryQueues{Queue::kRetries,           Queue::kSuspects,
                                         Queue::kReminderRetries,   Queue::kReminderSuspects,
                                         Queue::kEscalationRetries, Queue::kEscalationSuspects};

Queue queue_of(const Debt& debt);
Queue retry_queue(Round round, bool suspect);
bool is_retry(Queue queue);

}  // namespace donelog
