#pragma once

#include <optional>
#include <string>

#include <boost/describe/class.hpp>

#include "projections/tasks/model/fact.h"

namespace donelog {

class Transaction;

// What an agent's hook has seen it do.
enum class Sighting {
  kWorking,
  kTurnEnded,
  kQuestion,
  kApiError,
  kClosed,        // In good order, though perhaps with nobody looking.
  kClosedByUser,  // Who has seen what it last said.
};

constexpr auto names_of(Sighting /*unused*/) {
  return std::to_array<std::string_view>(
      {"working", "turn_ended", "question", "api_error", "closed", "closed_by_user"});
}

constexpr bool is_closing(Sighting seen) {
  return seen >= Sighting::kClosed;
}

struct Observe {
  std::string id;
  TaskId task;
  Sighting seen{};
  std::string text;  // The last message, the question or the error.
  std::optional<Attempt>
      attempt;  // One that was started for it, or 0 for any that runs. Without it, one is started.
  std::optional<ProcessId> process;  // The agent, if its closing will be seen too.
  std::string team;
  std::string directory;
  std::optional<Time> time;  // When it was seen. None means now.
};
BOOST_DESCRIBE_STRUCT(Observe, (), (id, task, seen, text, attempt, process, team, directory, time))

struct Observed {
  TaskId task;  // Another than was named, if the conversation has moved to another directory.
};
BOOST_DESCRIBE_STRUCT(Observed, (), (task))

// An agent that waits raises an alert, and whatever it does next drops that. One that is closed ends its
// attempt as unknown, which wakes nobody. Nothing is recorded for an agent that only works on.
Observed carry_out(Transaction& transaction, const Observe& observe);

}  // namespace donelog
