#pragma once

// Who is in the fleet and who sends, as part of the `tasks` projection. Stores that have the same fleet
// events agree on it, in whichever order those of different writers arrived.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/subscription/projection.h"
#include "projections/fleet/membership/fleet_fact.h"
#include "projections/fleet/membership/role.h"

namespace donelog {

// What is known of one writer.
struct WriterState {
  std::string writer;
  std::string machine;  // Empty until its joining has arrived.
  std::string fleet;
  Time joined;
  std::uint64_t restores = 0;
  bool has_caught_up = false;
  bool has_left = false;
  std::optional<Time> twin_heard;
  std::uint64_t highest_term = 0;   // The highest term that it has claimed or was handed.
  std::uint64_t released_term = 0;  // The highest that it has given up.

  // Whether it may be sending, for all that we know.
  bool may_be_sending() const { return highest_term > released_term; }
};

// A claim, or a hand-over.
struct Choice {
  std::string writer;  // That is to send.
  std::string giver;   // Empty for a claim.
  Position position{};
  bool has_begun = false;
};

void apply_to_fleet(const FleetFact& fact, Position position, State& state);

// Reads what `apply_to_fleet` wrote, for the store that is `writer`. It is good until the state changes.
class FleetState {
 public:
  // A store that `is_copy` sends nothing, since its original may be sending too.
  FleetState(const State& state, std::string writer, bool is_copy = false);

  // The one that the store last joined. Empty if the log has no fleet event.
  const std::string& fleet() const { return fleet_; }
  // Whether the log may hold other stores' facts. It stays true after leaving.
  bool knows_fleet() const { return !fleet_.empty(); }
  // A store that is in no fleet sends its own wakes.
  bool in_fleet() const { return knows_fleet() && !has_left_; }
  const WriterState& state_of(const std::string& writer) const;
  const WriterState& own_state() const { return state_of(writer_); }
  // The latest writer of each store that has joined.
  std::vector<WriterState> members() const;
  // Its machine, or else its store's id. None if the store knows no fleet.
  std::optional<std::string> machine_of(const std::string& writer) const;

  std::uint64_t term() const { return term_; }
  // The choices for that term which have not been given up.
  const std::vector<Choice>& choices() const { return choices_; }
  // The writer that sends. Empty if none does.
  const std::string& sending_writer() const { return sending_writer_; }
  bool may_send() const { return !in_fleet() || sending_writer_ == writer_; }
  // Whether another writer may be sending, for all that we know.
  bool has_other_that_may_send() const;

  // The writer for whose log a debt must wait, since a wake for it may be further on there. `writer` last
  // moved the debt, at `since`. It may have sent on its own before it joined or since it left, or as a sender
  // that did not know it was replaced. And a replaced sender may have had a debt that is older than the
  // take-over, and reached us only after it.
  std::optional<std::string> awaited_for(const std::string& writer, Time since) const;

  // None outside a fleet. It leaves `awaited` empty.
  std::optional<Role> role() const;
  FleetView view() const;

 private:
  std::vector<Choice> choices_of(std::uint64_t term) const;
  std::vector<WriterState> writers(std::string_view source = {}) const;
  WriterState latest_own_state() const;
  std::optional<std::string> other_that_may_send(const std::string& than) const;
  std::optional<Twin> last_twin() const;
  bool descends_from_a_claim(Choice choice) const;
  std::string choose() const;
  std::string words_for(const std::string& writer) const;

  const State& state_;
  std::string writer_;
  std::string fleet_;
  bool has_left_ = false;
  bool is_held_as_copy_ = false;
  std::uint64_t term_ = 0;
  std::vector<Choice> choices_;
  std::string sending_writer_;
  Time began_;  // When a claim last took effect.
  mutable std::map<std::string, WriterState> writers_;
};

}  // namespace donelog
