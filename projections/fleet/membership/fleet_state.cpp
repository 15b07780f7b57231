#include "projections/fleet/membership/fleet_state.h"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"

namespace donelog {

BOOST_DESCRIBE_STRUCT(Seat, (),
                      (writer, machine, fleet, joined, restores, has_caught_up, has_left, held, released))
BOOST_DESCRIBE_STRUCT(Choice, (), (writer, giver, position, has_begun))

namespace {

constexpr std::string_view kFleet = "fleet/name";
constexpr std::string_view kTerm = "fleet/term";
constexpr std::string_view kBegan = "fleet/began";
constexpr std::string_view kSeats = "fleet/seat/";

std::string key_of_term(std::uint64_t term) {
  return fmt::format("fleet/choice/{}/", term);
}

Seat seat_in(const State& state, const std::string& writer) {
  const auto stored = state.get(std::string(kSeats) + writer);
  return stored ? json::decode<Seat>(json::View(*stored)) : Seat{.writer = writer};
}

void change_seat(State& state, const std::string& writer, const std::function<void(Seat&)>& change) {
  Seat seat = seat_in(state, writer);
  change(seat);
  state.put(std::string(kSeats) + writer, json::encode(seat));
}

std::uint64_t term_in(const State& state) {
  return parse_number(state.get(kTerm).value_or("")).value_or(0);
}

Time began_in(const State& state) {
  return parse_rfc3339(state.get(kBegan).value_or("")).value_or(Time{});
}

void add_choice(State& state, std::uint64_t term, const Choice& choice) {
  state.put(fmt::format("{}{} {}", key_of_term(term), choice.writer, choice.giver), json::encode(choice));
  state.put(kTerm, std::to_string(std::max(term, term_in(state))));
  change_seat(state, choice.writer, [&](Seat& seat) { seat.held = std::max(seat.held, term); });
}

void release(State& state, const std::string& writer, std::uint64_t term) {
  change_seat(state, writer, [&](Seat& seat) { seat.released = std::max(seat.released, term); });
}

void add_member(State& state, const FleetFact& fact) {
  if (!state.get(kFleet)) state.put(kFleet, fact.fleet);
  change_seat(state, writer_of(fact.ref), [&](Seat& seat) {
    if (seat.joined == Time{}) seat.joined = fact.time;
    seat.machine = fact.machine;
    seat.fleet = fact.fleet;
    seat.restores = fact.earlier.size();
    seat.has_left = false;
  });
  // Whatever they did that the store still knows of precedes this fact.
  for (const std::string& earlier : fact.earlier) {
    change_seat(state, earlier, [&](Seat& seat) {
      if (seat.machine.empty()) seat.machine = fact.machine;
    });
  }
}

}  // namespace

void apply_to_roster(const FleetFact& fact, Position position, State& state) {
  const std::string writer = writer_of(fact.ref);
  const std::uint64_t term = fact.term.value_or(0);
  switch (fact.step) {
    case FleetStep::kJoined:
      add_member(state, fact);
      return release(state, writer, term);
    case FleetStep::kLeft:
      return change_seat(state, writer, [&](Seat& seat) {
        seat.has_left = true;
        seat.fleet = fact.fleet;
        seat.restores = fact.earlier.size();
      });
    case FleetStep::kCaughtUp:
      return change_seat(state, writer, [](Seat& seat) { seat.has_caught_up = true; });
    case FleetStep::kClaimed:
      return add_choice(state, term, {writer, {}, position});
    case FleetStep::kBegan:
      state.put(kBegan, format_time(std::max(fact.time, began_in(state))));
      return add_choice(state, term, {writer, {}, position, /*has_begun=*/true});
    case FleetStep::kHandedOver:
      add_choice(state, term, {fact.to, writer, position});
      return release(state, writer, term - 1);
    case FleetStep::kYielded:
      return release(state, writer, term);
  }
}

Roster::Roster(const State& state, std::string writer)
    : state_(state), writer_(std::move(writer)), fleet_(state.get(kFleet).value_or("")) {
  if (!knows_fleet()) return;
  const Seat latest = latest_own_seat();
  if (!latest.fleet.empty()) fleet_ = latest.fleet;
  has_left_ = latest.has_left;
  term_ = term_in(state);
  began_ = began_in(state);
  choices_ = choices_of(term_);
  std::erase_if(choices_, [&](const Choice& choice) { return seat(choice.writer).released >= term_; });
  if (in_fleet()) sender_ = choose();
}

// A restored store stands as it did before, until it joins or leaves.
Seat Roster::latest_own_seat() const {
  if (!own_seat().machine.empty() || own_seat().has_left) return own_seat();
  const std::vector<Seat> earlier = seats(source_of(writer_));
  return earlier.empty() ? Seat{} : std::ranges::max(earlier, {}, &Seat::restores);
}

// A claim begins only if no rival precedes it in the shared stream, so each rival sees it, and gives way. Two
// can begin only if the stream was lost in between.
std::string Roster::choose() const {
  if (std::ranges::count(choices_, true, &Choice::has_begun) == 1)
    return std::ranges::find(choices_, true, &Choice::has_begun)->writer;
  return choices_.size() == 1 && descends_from_a_claim(choices_[0]) ? choices_[0].writer : std::string();
}

// Each hand-over follows its giver's wakes. So with all of them here, so is every earlier sender's last wake.
bool Roster::descends_from_a_claim(Choice choice) const {
  for (std::uint64_t term = term_; !choice.giver.empty(); --term) {
    const std::vector<Choice> before = choices_of(term - 1);
    const auto given = std::ranges::find_if(before, [&](const Choice& earlier) {
      return earlier.writer == choice.giver && (earlier.has_begun || !earlier.giver.empty());
    });
    if (given == before.end()) return false;
    choice = *given;
  }
  return choice.has_begun;
}

std::vector<Choice> Roster::choices_of(std::uint64_t term) const {
  std::vector<Choice> choices;
  state_.scan(key_of_term(term), {}, [&](std::string_view /*key*/, std::string_view value) {
    choices.push_back(json::decode<Choice>(json::View(value)));
    return true;
  });
  return choices;
}

std::vector<Seat> Roster::seats(std::string_view source) const {
  std::vector<Seat> seats;
  state_.scan(std::string(kSeats).append(source), {}, [&](std::string_view /*key*/, std::string_view value) {
    seats.push_back(json::decode<Seat>(json::View(value)));
    return true;
  });
  return seats;
}

const Seat& Roster::seat(const std::string& writer) const {
  const auto known = seats_.find(writer);
  return known != seats_.end() ? known->second
                               : seats_.emplace(writer, seat_in(state_, writer)).first->second;
}

std::vector<Seat> Roster::members() const {
  const auto age = [&](const Seat& seat) {
    return std::tuple(seat.writer == writer_, seat.restores, seat.joined);
  };
  std::vector<Seat> members;
  for (Seat& seat : seats()) {
    if (seat.machine.empty()) continue;
    if (members.empty() || source_of(members.back().writer) != source_of(seat.writer)) {
      members.push_back(std::move(seat));
    } else if (age(seat) > age(members.back())) {
      members.back() = std::move(seat);
    }
  }
  std::ranges::stable_sort(members, {}, &Seat::machine);
  return members;
}

std::optional<std::string> Roster::machine_of(const std::string& writer) const {
  if (!knows_fleet()) return std::nullopt;
  for (const std::string& known : {writer, std::string(source_of(writer))}) {
    if (!seat(known).machine.empty()) return seat(known).machine;
  }
  return store_of(writer);
}

std::optional<std::string> Roster::other_holder(const std::string& than) const {
  for (const Seat& seat : seats()) {
    if (seat.holds() && seat.writer != than) return seat.writer;
  }
  return std::nullopt;
}

bool Roster::has_other_holder() const {
  return other_holder(writer_).has_value();
}

std::optional<std::string> Roster::awaited_for(const std::string& writer, Time since) const {
  if (sender_.empty() || writer == sender_) return std::nullopt;
  const Seat& theirs = seat(writer);
  if (theirs.machine.empty() || theirs.has_left || theirs.holds()) return writer;
  return since < began_ ? other_holder(sender_) : std::nullopt;
}

std::string Roster::words_for(const std::string& writer) const {
  if (writer == writer_) return "this machine";
  if (source_of(writer) == source_of(writer_)) return "this store as it was before its restore";
  return printable(*machine_of(writer));
}

std::optional<Role> Roster::role() const {
  if (!in_fleet()) return std::nullopt;
  const auto role = [&](Standing standing, std::string text) {
    return Role{
        fleet_,
        seat(writer_).machine.empty() ? seat(std::string(source_of(writer_))).machine : own_seat().machine,
        standing, sender_.empty() ? std::nullopt : machine_of(sender_), std::move(text)};
  };
  if (own_seat().machine.empty())
    return role(Standing::kOutside, "this store was restored, and its relay has yet to join the fleet again");
  if (sender_ == writer_) return role(Standing::kSender, "this machine sends the fleet's wakes");
  if (source_of(sender_) == source_of(writer_))
    return role(Standing::kUnchosen,
                "this store was the sender before its restore, and nobody has taken over");
  if (!sender_.empty()) return role(Standing::kStandby, words_for(sender_) + " sends the fleet's wakes");
  if (choices_.empty() && choices_of(term_).size() < 2)
    return role(Standing::kUnchosen, "no machine has been chosen to send the fleet's wakes");
  if (choices_.size() == 1) {
    return role(Standing::kPending,
                words_for(choices_[0].writer) +
                    (choices_[0].giver.empty()
                         ? " is to send the fleet's wakes, once its relay has read its claim back"
                         : " is to send the fleet's wakes, once the earlier hand-overs have arrived"));
  }
  std::vector<std::string> rivals;
  for (const Choice& choice : choices_of(term_)) rivals.push_back(words_for(choice.writer));
  return role(Standing::kContested,
              fmt::format("rival choices of a sender were made ({}), so none sends", join(rivals, ", ")));
}

FleetView Roster::view() const {
  FleetView view{role()};
  if (!in_fleet()) return view;
  for (const Seat& member : members()) {
    const bool sends = member.writer == sender_;
    view.members.push_back({member.machine, store_of(member.writer), member.joined,
                            source_of(member.writer) == source_of(writer_), sends,
                            !sends && std::ranges::count(choices_, member.writer, &Choice::writer) > 0});
  }
  return view;
}

}  // namespace donelog
