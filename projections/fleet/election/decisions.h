#pragma once

// The decisions about a store's place in its fleet. `Membership` states what each request does. Each returns
// the fact to record, if there is one.

#include <optional>

#include "projections/fleet/election/membership.h"
#include "projections/tasks/commands/transaction.h"

namespace donelog {

std::optional<FleetFact> decide(const Transaction& transaction, const Join& join);
std::optional<FleetFact> decide(const Transaction& transaction, const ChooseSender& choice);
std::optional<FleetFact> decide_leave(const Transaction& transaction);

// Once the relay has read back this store's record at `through`, the store's claim either begins or gives way
// to a rival's.
std::optional<FleetFact> decide_claim(const FleetState& state, Position through);

// The store gives up its term if another machine has taken over the sending.
std::optional<FleetFact> decide_yield(const FleetState& state);

// For a store that begins to send, though another's last wakes are unknown. Of the debts that are `chosen`,
// what that one may have sent becomes uncertain, and what it may have reminded of gets no reminder.
std::vector<Change> decide_take_over(const Task& task, std::string_view writer, std::string_view cause,
                                     const DebtTest& chosen);

}  // namespace donelog
