#include "projections/fleet/membership/fleet_state.h"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"

namespace donelog {

BOOST_DESCRIBE_STRUCT(WriterState, (),
                      (writer, machine, fleet, joined, restores, has_caught_up, has_left, twin_heard,
                       highest_term, released_term))
BOOST_DESCRIBE_STRUCT(Choice, (), (writer, giver, position, has_begun))

namespace {

constexpr std::string_view kFleet = "fleet/name";
constexpr std::string_view kTerm = "fleet/term";
constexpr std::string_view kBegan = "fleet/began";
constexpr std::string_view kWriters = "fleet/seat/";
constexpr std::string_view kTwins = "fleet/twin/";

std::string key_of_term(std::uint64_t term) {
  return fmt::format("fleet/choice/{}/", term);
}

WriterState writer_in(const State& state, const std::string& writer) {
  const auto stored = state.get(std::string(kWriters) + writer);
  return stored ? json::decode<WriterState>(json::View(*stored)) : WriterState{.writer = writer};
}

void change_writer(State& state, const std::string& writer, const std::function<void(WriterState&)>& change) {
  WriterState member = writer_in(state, writer);
  change(member);
  state.put(std::string(kWriters) + writer, json::encode(member));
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
  change_writer(state, choice.writer,
                [&](WriterState& member) { member.highest_term = std::max(member.highest_term, term); });
}

void release(State& state, const std::string& writer, std::uint64_t term) {
  change_writer(state, writer,
                [&](WriterState& member) { member.released_term = std::max(member.released_term, term); });
}

void add_member(State& state, const FleetFact& fact) {
  if (!state.get(kFleet)) state.put(kFleet, fact.fleet);
  change_writer(state, writer_of(fact.ref), [&](WriterState& member) {
    if (member.joined == Time{}) member.joined = fact.time;
    member.machine = fact.machine;
    member.fleet = fact.fleet;
    member.restores = fact.earlier.size();
    member.has_left = false;
  });
  // Whatever they did that the store still knows of precedes this fact.
  for (const std::string& earlier : fact.earlier) {
    change_writer(state, earlier, [&](WriterState& member) {
      if (member.machine.empty()) member.machine = fact.machine;
    });
  }
}

}  // namespace

void apply_to_fleet(const FleetFact& fact, Position position, State& state) {
  const std::string writer = writer_of(fact.ref);
  const std::uint64_t term = fact.term.value_or(0);
  switch (fact.step) {
    case FleetStep::kJoined:
      add_member(state, fact);
      return release(state, writer, term);
    case FleetStep::kLeft:
      return change_writer(state, writer, [&](WriterState& member) {
        member.has_left = true;
        member.fleet = fact.fleet;
        member.restores = fact.earlier.size();
      });
    case FleetStep::kTwinHeard:
      state.put(std::string(kTwins) + writer, {});
      return change_writer(state, writer, [&](WriterState& member) {
        member.twin_heard = std::max(member.twin_heard, std::optional(fact.time));
      });
    case FleetStep::kCaughtUp:
      return change_writer(state, writer, [](WriterState& member) { member.has_caught_up = true; });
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

FleetState::FleetState(const State& state, std::string writer, bool is_copy)
    : state_(state), writer_(std::move(writer)), fleet_(state.get(kFleet).value_or("")) {
  if (!knows_fleet()) return;
  const WriterState latest = latest_own_state();
  if (!latest.fleet.empty()) fleet_ = latest.fleet;
  has_left_ = latest.has_left;
  term_ = term_in(state);
  began_ = began_in(state);
  choices_ = choices_of(term_);
  std::erase_if(choices_,
                [&](const Choice& choice) { return state_of(choice.writer).released_term >= term_; });
  if (in_fleet()) sending_writer_ = choose();
  is_held_as_copy_ = is_copy && sending_writer_ == writer_;
  if (is_held_as_copy_) sending_writer_.clear();
}

std::optional<Twin> FleetState::last_twin() const {
  std::optional<Twin> last;
  state_.scan(kTwins, {}, [&](std::string_view key, std::string_view /*value*/) {
    const WriterState& member = state_of(std::string(key.substr(kTwins.size())));
    if (!last || member.twin_heard > last->heard)
      last = {machine_of(member.writer).value(), member.twin_heard.value()};
    return true;
  });
  return last;
}

// A restored store keeps the membership that it had before, until it joins or leaves.
WriterState FleetState::latest_own_state() const {
  if (!own_state().machine.empty() || own_state().has_left) return own_state();
  const std::vector<WriterState> earlier = writers(source_of(writer_));
  return earlier.empty() ? WriterState{} : std::ranges::max(earlier, {}, &WriterState::restores);
}

// A claim begins only if no rival precedes it in the shared stream, so each rival sees it, and gives way. Two
// can begin only if the stream was lost in between.
std::string FleetState::choose() const {
  if (std::ranges::count(choices_, true, &Choice::has_begun) == 1)
    return std::ranges::find(choices_, true, &Choice::has_begun)->writer;
  return choices_.size() == 1 && descends_from_a_claim(choices_[0]) ? choices_[0].writer : std::string();
}

// A machine records a hand-over after its last wake. So once every hand-over has arrived, so has every
// earlier machine's last wake.
bool FleetState::descends_from_a_claim(Choice choice) const {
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

std::vector<Choice> FleetState::choices_of(std::uint64_t term) const {
  std::vector<Choice> choices;
  state_.scan(key_of_term(term), {}, [&](std::string_view /*key*/, std::string_view value) {
    choices.push_back(json::decode<Choice>(json::View(value)));
    return true;
  });
  return choices;
}

std::vector<WriterState> FleetState::writers(std::string_view source) const {
  std::vector<WriterState> writers;
  state_.scan(std::string(kWriters).append(source), {},
              [&](std::string_view /*key*/, std::string_view value) {
                writers.push_back(json::decode<WriterState>(json::View(value)));
                return true;
              });
  return writers;
}

const WriterState& FleetState::state_of(const std::string& writer) const {
  const auto known = writers_.find(writer);
  return known != writers_.end() ? known->second
                                 : writers_.emplace(writer, writer_in(state_, writer)).first->second;
}

std::vector<WriterState> FleetState::members() const {
  const auto age = [&](const WriterState& member) {
    return std::tuple(member.writer == writer_, member.restores, member.joined);
  };
  std::vector<WriterState> members;
  for (WriterState& member : writers()) {
    if (member.machine.empty()) continue;
    if (members.empty() || source_of(members.back().writer) != source_of(member.writer)) {
      members.push_back(std::move(member));
    } else if (age(member) > age(members.back())) {
      members.back() = std::move(member);
    }
  }
  std::ranges::stable_sort(members, {}, &WriterState::machine);
  return members;
}

std::optional<std::string> FleetState::machine_of(const std::string& writer) const {
  if (!knows_fleet()) return std::nullopt;
  for (const std::string& known : {writer, std::string(source_of(writer))}) {
    if (!state_of(known).machine.empty()) return state_of(known).machine;
  }
  return store_of(writer);
}

std::optional<std::string> FleetState::other_that_may_send(const std::string& than) const {
  for (const WriterState& member : writers()) {
    if (member.may_be_sending() && member.writer != than) return member.writer;
  }
  return std::nullopt;
}

bool FleetState::has_other_that_may_send() const {
  return other_that_may_send(writer_).has_value();
}

std::optional<std::string> FleetState::awaited_for(const std::string& writer, Time since) const {
  if (sending_writer_.empty() || writer == sending_writer_) return std::nullopt;
  const WriterState& theirs = state_of(writer);
  if (theirs.machine.empty() || theirs.has_left || theirs.may_be_sending()) return writer;
  return since < began_ ? other_that_may_send(sending_writer_) : std::nullopt;
}

std::string FleetState::words_for(const std::string& writer) const {
  if (writer == writer_) return "this machine";
  if (source_of(writer) == source_of(writer_)) return "this store as it was before its restore";
  return printable(*machine_of(writer));
}

std::optional<Role> FleetState::role() const {
  if (!in_fleet()) return std::nullopt;
  const auto role = [&](Standing standing, std::string text) {
    return Role{fleet_,
                state_of(writer_).machine.empty() ? state_of(std::string(source_of(writer_))).machine
                                                  : own_state().machine,
                standing,
                sending_writer_.empty() ? std::nullopt : machine_of(sending_writer_),
                std::move(text),
                {},
                last_twin()};
  };
  if (is_held_as_copy_)
    return role(Standing::kCopy,
                "this store is a copy of the one that sends the fleet's wakes. If that is gone for good, "
                "name this machine to `sender`");
  if (own_state().machine.empty())
    return role(Standing::kOutside, "this store was restored, and its relay has yet to join the fleet again");
  if (sending_writer_ == writer_) return role(Standing::kSender, "this machine sends the fleet's wakes");
  if (source_of(sending_writer_) == source_of(writer_))
    return role(Standing::kUnchosen,
                "this store was the sender before its restore, and nobody has taken over");
  if (!sending_writer_.empty())
    return role(Standing::kStandby, words_for(sending_writer_) + " sends the fleet's wakes");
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

FleetView FleetState::view() const {
  FleetView view{role()};
  if (!in_fleet()) return view;
  for (const WriterState& member : members()) {
    const bool sends = member.writer == sending_writer_;
    view.members.push_back({member.machine, store_of(member.writer), member.joined,
                            source_of(member.writer) == source_of(writer_), sends,
                            !sends && std::ranges::count(choices_, member.writer, &Choice::writer) > 0});
  }
  return view;
}

}  // namespace donelog
