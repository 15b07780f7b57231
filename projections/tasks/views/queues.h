#pragma once

// The lists in which the `tasks` projection keeps the tasks whose open endings wait for something.

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/subscription/projection.h"
#include "projections/tasks/model/task.h"

namespace donelog {

// The part of a queue whose endings are alike in all that decides which collector gets them, and when. Task
// state follows from the log alone, so it cannot know which collector a team has.
struct Lane {
  std::string team;
  std::string fan_out;                 // Set while they wait for the other members.
  std::string collector;               // Only for an escalation that has failed, which has no team.
  std::vector<std::string> escalated;  // This and the next only by age: the collectors that have been tried.
  std::optional<bool> held;            // They were to wake nobody.

  auto operator<=>(const Lane&) const = default;
};
BOOST_DESCRIBE_STRUCT(Lane, (), (team, fan_out, collector, escalated, held))

// Where open endings of this kind are listed.
std::vector<std::pair<Queue, Lane>> places_of(const EndingKind& kind);

// Which tasks of a queue to visit.
enum class Urgency { kFailures, kSuccesses };  // By whether all of their endings in it are done.
inline constexpr std::array kUrgencies{Urgency::kFailures, Urgency::kSuccesses};

// The keys under which a task with these open endings is in the queues. The value of each is its id.
std::vector<std::string> queue_keys(std::span<const EndingGroup> open);

// Visits the entries under several prefixes as one list, in the order of the rest of their keys. Each comes
// with that rest, which starts with `within` and is not below `from`.
void scan_merged(const State& state, std::span<const std::string> prefixes, std::string_view within,
                 std::string_view from, const EntrySink& sink);
// The names that follow `prefix` in some key, up to its newline. It costs a seek for each.
std::vector<std::string> names_under(const State& state, std::string_view prefix);

// Some lanes of one queue. A task is visited once for each that it is in, until a visitor returns false.
class QueueReader {
 public:
  // With no `wanted`, all lanes.
  QueueReader(const State& state, Queue queue, const std::function<bool(const Lane&)>& wanted = {});

  const std::vector<Lane>& lanes() const { return lanes_; }
  QueueReader only(std::vector<Lane> lanes) const { return {state_, queue_, std::move(lanes)}; }

  // By each task's oldest ending. Retries are by their last try instead, so that they take turns.
  void each_waiting(Urgency urgency,
                    const std::function<bool(Position, const std::string& task)>& visit) const;
  // For the queues of fan-outs, reminders and ages instead: by when each task began to wait, from `from`.
  void each_since(Time from, const std::function<bool(Time, const std::string& task)>& visit) const;

 private:
  QueueReader(const State& state, Queue queue, std::vector<Lane> lanes)
      : state_(state), queue_(queue), lanes_(std::move(lanes)) {}
  std::vector<std::string> prefixes() const;

  const State& state_;
  Queue queue_;
  std::vector<Lane> lanes_;
};

}  // namespace donelog
