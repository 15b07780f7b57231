#include "projections/fleet/election/decisions.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "projections/tasks/model/endings.h"

namespace donelog {
namespace {

// As long as a host's name can be.
constexpr std::size_t kMaxMachineBytes = 64;

std::string host_name() {
  std::array<char, kMaxMachineBytes + 1> name{};
  gethostname(name.data(), name.size());
  return name.data();
}

void check_machine(const std::string& machine) {
  check_name("machine name", machine);
  if (machine.size() <= kMaxMachineBytes && !has_space(machine) && !machine.starts_with('-')) return;
  throw Error(
      Code::kInvalid, fmt::format("{} cannot be a machine's name", in_quotes(machine)),
      fmt::format("A name has up to {} bytes, no white space, and does not start with -.", kMaxMachineBytes));
}

// The writer of the member with this name or store id. Names, like those of hosts, may be in any letter case.
std::string writer_named(const FleetState& state, const std::string& name) {
  const auto is_named = [name = lower_case(name)](const WriterState& member) {
    return lower_case(member.machine) == name || store_of(member.writer) == name;
  };
  if (is_named(state.own_state())) return state.own_state().writer;
  std::vector<WriterState> named = state.members();
  std::erase_if(named, std::not_fn(is_named));
  if (named.size() == 1) return named[0].writer;
  if (named.empty()) {
    throw Error(
        Code::kNotFound, fmt::format("no machine {} is known to have joined the fleet", in_quotes(name)),
        "`donelog sender` lists the members. A new one appears once its relay and this one have caught up.");
  }
  throw Error(Code::kConflict, fmt::format("{} stores have joined as {}", named.size(), in_quotes(name)),
              "Name one by its store's id, which `donelog sender` shows.");
}

std::optional<FleetFact> claim_sending(const FleetState& state, bool force) {
  const WriterState& own = state.own_state();
  const std::vector<Choice>& choices = state.choices();
  if (choices.size() == 1 && choices[0].writer == own.writer && choices[0].giver.empty()) return std::nullopt;
  if (choices.empty() || force) return FleetFact{.step = FleetStep::kClaimed, .term = state.term() + 1};
  const Role role = *state.role();
  throw Error(
      Code::kConflict, role.text,
      fmt::format("{}ake over with `donelog sender {} --force`. Wakes that are owed then become uncertain.",
                  role.standing == Standing::kStandby
                      ? "Run this on the sender, which hands over. If that is lost, t"
                      : "T",
                  shell_word(own.machine)));
}

FleetFact hand_over(const Transaction& transaction, const std::string& to) {
  const FleetState& state = transaction.fleet();
  if (!state.may_send()) {
    throw Error(Code::kConflict, "only the sender can choose another machine, and " + state.role()->text,
                state.sending_writer().empty()
                    ? "Run this on the machine that is to send."
                    : "Run this on the sender, or with --force on the machine that is to send.");
  }
  if (!transaction.table().wakes().in_flight(transaction.writer()).empty()) {
    throw Error(Code::kConflict, "a wake is being sent now",
                "Try again when it has an outcome. If the runner has died, `donelog pickup --once` marks it "
                "uncertain.");
  }
  return {.step = FleetStep::kHandedOver, .term = state.term() + 1, .to = to};
}

// A store that holds other stores' events would carry them into the other fleet.
void check_fleet(const FleetState& state, const std::string& fleet) {
  if (!state.knows_fleet() || state.fleet() == fleet) return;
  const bool is_alone = state.members().size() == 1;
  if (is_alone && !state.in_fleet()) return;
  throw Error(
      Code::kConflict,
      fmt::format("this store has joined the fleet {}, not {}", in_quotes(state.fleet()), in_quotes(fleet)),
      is_alone ? "Give that name. If it was a mistake, first run: donelog sender --leave"
               : "It holds events of that fleet's other stores. Give that name, or use another store.");
}

}  // namespace

std::optional<FleetFact> decide(const Transaction& transaction, const Join& join) {
  check_name("fleet name", join.fleet);
  const FleetState& state = transaction.fleet();
  check_fleet(state, join.fleet);
  std::vector<std::string> writers = transaction.identity().writers();
  std::string machine = join.machine;
  for (auto writer = writers.rbegin(); machine.empty() && writer != writers.rend(); ++writer)
    machine = state.state_of(*writer).machine;
  if (machine.empty()) machine = host_name();
  check_machine(machine);
  const WriterState& own = state.own_state();
  if (join.dry_run || (own.machine == machine && !own.has_left)) return std::nullopt;
  writers.pop_back();
  FleetFact joined{.step = FleetStep::kJoined, .fleet = join.fleet, .machine = machine, .earlier = writers};
  // A store yields when it joins again, not when it leaves: the wakes that it sent in between must precede
  // the yield in its log.
  if (own.has_left && own.may_be_sending()) joined.term = own.highest_term;
  return joined;
}

std::optional<FleetFact> decide_leave(const Transaction& transaction) {
  if (!transaction.fleet().in_fleet()) return std::nullopt;
  std::vector<std::string> writers = transaction.identity().writers();
  writers.pop_back();
  return FleetFact{.step = FleetStep::kLeft, .fleet = transaction.fleet().fleet(), .earlier = writers};
}

std::optional<FleetFact> decide(const Transaction& transaction, const ChooseSender& choice) {
  check_name("machine name", choice.machine);
  const FleetState& state = transaction.fleet();
  if (!state.in_fleet() || state.own_state().machine.empty()) {
    throw Error(Code::kConflict,
                state.in_fleet() ? state.role()->text : "this store is in no fleet, and sends its own wakes",
                "`donelog relay URL` joins it to a fleet.");
  }
  const std::string chosen = writer_named(state, choice.machine);
  if (chosen == state.sending_writer()) return std::nullopt;
  return chosen == transaction.writer() ? claim_sending(state, choice.force) : hand_over(transaction, chosen);
}

std::optional<FleetFact> decide_claim(const FleetState& state, Position through) {
  if (!state.in_fleet()) return std::nullopt;
  const bool is_covered = std::ranges::any_of(state.choices(), [&](const Choice& choice) {
    return choice.writer == state.own_state().writer && choice.giver.empty() && !choice.has_begun &&
           choice.position <= through;
  });
  if (!is_covered) return std::nullopt;
  return FleetFact{.step = state.choices().size() == 1 ? FleetStep::kBegan : FleetStep::kYielded,
                   .term = state.term()};
}

std::optional<FleetFact> decide_yield(const FleetState& state) {
  if (state.may_send()) return std::nullopt;
  const WriterState& own = state.own_state();
  if (!own.may_be_sending() || (own.highest_term == state.term() && state.sending_writer().empty()))
    return std::nullopt;
  return FleetFact{.step = FleetStep::kYielded, .term = own.highest_term};
}

std::vector<Change> decide_take_over(const Task& task, std::string_view writer, std::string_view cause,
                                     const DebtTest& chosen) {
  std::vector<Change> changes = doubt(
      task, fmt::format("{}, and another machine's last wakes are unknown", cause), [&](const Debt& debt) {
        const bool is_ours_to_report = debt.pickup == Pickup::kBuilt && debt.stamp.writer == writer;
        return awaits_runner(debt.pickup) && !is_ours_to_report && chosen(debt);
      });
  for (const Ending* ending : task.open_endings()) {
    if (queue_of(ending->debt) != Queue::kReminders || !chosen(ending->debt)) continue;
    changes.emplace_back(
        waive_reminder(*ending, fmt::format("{}, and another machine may have sent the reminder", cause)));
  }
  return changes;
}

}  // namespace donelog
