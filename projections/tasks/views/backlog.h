#pragma once

// A task's backlog is the open endings that its `Task` has no room for. Each is an entry of its own in a
// projection's state, so a fact or a query pays only for the endings that it is about.

#include <cstddef>
#include <functional>
#include <span>

#include "engine/subscription/projection.h"
#include "projections/tasks/model/task.h"

namespace donelog {

// Which endings of a backlog to load. Each group is read in order of position.
struct Selection {
  std::function<bool(const EndingGroup&)> groups;  // None means all.
  Position from{};
  std::function<bool(const Ending&)> goes_on;  // A group is read until this says no.
  std::size_t limit = SIZE_MAX;                // For each group.
};

Selection in_queue(Queue queue, std::size_t limit = SIZE_MAX);

// A copy of `task` for the rules to read, with these endings of its backlog in `endings`. No fact may be
// applied to it.
Task with_backlog(const State& state, Task task, const Selection& selection);
Task with_backlog(const State& state, Task task, std::span<const Ref> endings);

// Applying a fact is these two steps with `evolve` between them.
void take_from_backlog(State& state, Task& task, const Fact& fact);  // The endings that the fact cites.
void move_to_backlog(State& state, Task& task);                      // Those that there is no room for.
void apply_fact(State& state, Task& task, const Fact& fact);

// A state whose changes stay in memory, over another or over nothing. `below` must outlive it.
class ScratchState final : private StateStore {
 public:
  explicit ScratchState(const State* below = nullptr) : below_(below) {}
  ScratchState(const ScratchState&) = delete;

  State& operator*() { return state_; }

 private:
  std::optional<std::string> get(std::string_view key) override;
  void scan(std::string_view prefix, std::string_view from, const EntrySink& sink) override;
  // Only a `Projector` saves a state.
  void write(const Changes& /*changes*/, Durability /*durability*/) override {}
  void erase_all(std::string_view /*prefix*/) override {}

  const State* below_;
  State state_{*this, {}};
};

}  // namespace donelog
