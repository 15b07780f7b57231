#include "projections/wakes/holdups/holdups.h"

#include <unistd.h>

#include <algorithm>
#include <iterator>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "projections/care/findings.h"
#include "projections/fleet/relay/health.h"
#include "projections/wakes/due/wakes.h"

namespace donelog {
namespace {

std::string in_time(Time time, Time now) {
  return time > now ? "in " + format_roughly(time - now) : "now";
}

// Whether this store's runners are the ones to send. With no role to go by, a runner's heartbeat tells.
bool sends_here(const Circumstances& around) {
  return around.role ? around.role->standing == Standing::kSender : !around.runner.standby;
}

Holdup standing_by(const std::string& waiting, const Circumstances& around) {
  const std::string why = around.role ? around.role->text : printable(*around.runner.standby);
  const std::string command = command_line({"sender"}, around.store);
  if (around.role && around.role->standing != Standing::kStandby)
    return {.cause = Cause::kNoSender, .text = fmt::format("{}, but {}.", waiting, why), .command = command};
  return {.cause = Cause::kSentElsewhere,
          .text = fmt::format("{}, and {}. That takes its runner, its relay and this machine's relay.",
                              waiting, why),
          .command = command};
}

std::string awaiting(const std::string& machines) {
  return fmt::format(
      "{} may have sent it already, before joining or as an earlier sender, so the wake "
      "waits until more of that log has arrived.",
      printable(machines));
}

void add_runner_faults(std::vector<Holdup>& holdups, std::uint64_t unsent, const Circumstances& around) {
  if (unsent == 0) return;
  const RunnerHealth& runner = around.runner;
  const std::string waiting =
      fmt::format("{} {} for a wake", counted(unsent, "ending"), unsent == 1 ? "waits" : "wait");
  if (!sends_here(around)) return holdups.push_back(standing_by(waiting, around));
  if (runner.why_off) {
    holdups.push_back(
        {.cause = Cause::kSendingOff,
         .text = fmt::format("{}, but sending is off: {}.", waiting, printable(*runner.why_off)),
         .command = command_line({"pickup", "--dry-run"}, around.store)});
  }
  if (!runner.alive) {
    const std::string seen =
        runner.last_seen ? fmt::format(" One was last seen at {}.", format_local_time(*runner.last_seen))
                         : "";
    holdups.push_back(
        {.cause = Cause::kNoRunner,
         .text = fmt::format("{} no runner is alive.{}", runner.why_off ? "Also," : waiting + ", but", seen),
         .command = command_line({"pickup"}, around.store)});
  }
  if (runner.stuck) {
    holdups.push_back(
        {.cause = Cause::kRunnerStuck,
         .text = fmt::format("{} {}.", runner.why_off ? "Also," : waiting + ", but", stuck_clause(runner)),
         .command = resume_command(*runner.stuck)});
  } else if (runner.alive && !runner.why_off && runner.capped_until) {
    holdups.push_back({.cause = Cause::kCapped,
                       .text = fmt::format("{}, but the hourly cap is reached. The next wake can go out {}.",
                                           waiting, in_time(*runner.capped_until, around.now))});
  }
}

void add_unrecorded(std::vector<Holdup>& holdups, const Circumstances& around) {
  if (const std::uint64_t waiting = around.unrecorded.waiting) {
    holdups.push_back({.cause = Cause::kUnrecorded,
                       .text = fmt::format("Not yet in the log: {} saved in {}.", counted(waiting, "ending"),
                                           printable(unrecorded_folder(around.store))),
                       .command = "ls " + inert_word(unrecorded_folder(around.store))});
  }
  if (const std::uint64_t refused = around.unrecorded.refused) {
    holdups.push_back(
        {.cause = Cause::kRefused,
         .text = fmt::format("The owner refused {} from unrecorded/, so an ending may be missing. "
                             "Record it with finish, then remove its files.",
                             counted(refused, "request")),
         .command = fmt::format("head -v {}/*", inert_word(refused_folder(around.store)))});
  }
}

void add_relay(std::vector<Holdup>& holdups, const Circumstances& around) {
  if (!around.is_cut_off) return;
  holdups.push_back({.cause = Cause::kRelayDown,
                     .text = "This machine's relay is not connected, so other machines' endings may be "
                             "missing here, and its own do not reach them.",
                     .command = command_line({"doctor"}, around.store)});
}

Holdup running(const Status& status, const Circumstances& around) {
  std::vector<std::string> pids;
  std::ranges::transform(status.pids, std::back_inserter(pids), [](auto pid) { return std::to_string(pid); });
  std::string text = fmt::format("Attempt {} is running", number(status.attempt));
  if (status.machine) text += " on " + printable(*status.machine);
  text += pids.empty() ? (status.idle ? ". It has no pid." : ". It has no pid, so its death would go unseen.")
                       : fmt::format(" (pid {}).", join(pids, ", "));
  if (status.deadline) text += fmt::format(" Its deadline is {}.", in_time(*status.deadline, around.now));
  if (status.idle) text += fmt::format(" A silence of {} raises an alert.", format_duration(*status.idle));
  if (around.role && status.machine != around.role->machine) {
    text += fmt::format(
        " Only that machine can notice its death or its deadline. If it is lost, finish the task "
        "elsewhere, with --attempt {}.",
        number(status.attempt));
  }
  return {
      .cause = Cause::kRunning, .text = text, .command = command_line({"wait", status.task}, around.store)};
}

Holdup expected(const Status& status, const Circumstances& around) {
  std::string text = fmt::format("Attempt {} is expected, and has not started.", number(status.attempt));
  if (status.deadline)
    text += fmt::format(" That raises an alert {}.", in_time(*status.deadline, around.now));
  return {.cause = Cause::kExpected,
          .text = text + " If it never will, cancel it.",
          .command = command_line({"cancel", status.task, "--no-wake"}, around.store)};
}

Holdup alert_of(const OpenEnding& ending) {
  constexpr auto kCauses = std::to_array<std::pair<Cause, std::string_view>>(
      {{Cause::kOverdue, "has missed its deadline"},
       {Cause::kIdle, "has been silent for too long"},
       {Cause::kNotStarted, "did not start in time"},
       {Cause::kAgentWaits, "has finished a turn"},
       {Cause::kAgentWaits, "waits for an answer"},
       {Cause::kAgentWaits, "was stopped by an API error"}});
  static_assert(kCauses.size() == names_of(Alert{}).size());
  const auto& [cause, words] = kCauses.at(static_cast<std::size_t>(ending.alert.value_or(Alert::kOverdue)));
  return {cause, ending.position, fmt::format("Attempt {} {}.", number(ending.attempt), words)};
}

// Empty unless its collector's pace holds its first wake back.
std::string_view pace_of(const OpenEnding& ending) {
  const auto is_held = [&](HoldCause cause) {
    return ending.pickup == Pickup::kOwed && ending.failures == 0 &&
           std::ranges::count(ending.held, name_of(cause)) > 0;
  };
  if (is_held(HoldCause::kBusy)) return "Its collector is at work, and gets the wake once it is free.";
  if (is_held(HoldCause::kInFlight))
    return "Its collector gets no new wake until an earlier one is acknowledged, or due its reminder.";
  return is_held(HoldCause::kGathering) ? "Its wake waits a moment for more endings." : "";
}

// `can_send` says that a runner is alive, and that nothing stops it.
Holdup holdup_of(const std::string& task, const OpenEnding& ending, const Circumstances& around,
                 bool can_send) {
  const std::string ack = ack_command(task, {ending.position}, around.store);
  const std::string wake = command_line({"wake", task}, around.store);
  const std::string failed = "The sender has failed " + counted(ending.failures, "time");
  const std::string retry = in_time(
      std::max(ending.retry_at, ending.collector == kDefaultCollector ? around.retry_at : std::nullopt)
          .value_or(around.now),
      around.now);
  const auto holdup = [&](Cause cause, const std::string& text, const std::string& command = {}) {
    return Holdup{cause, ending.position, text, command};
  };
  if (ending.awaits)
    return holdup(Cause::kAwaitingLog,
                  "It is owed a wake. " + awaiting(*ending.awaits) + " If that machine is lost, ask anyway.",
                  wake);
  if (ending.waits_for_group) {
    return holdup(Cause::kGroup,
                  fmt::format("Its wake waits for the other members of {}, at most as long as a reminder.",
                              in_quotes(ending.group)),
                  command_line({"why", ending.group}, around.store));
  }
  if (const std::string_view pace = pace_of(ending); can_send && !pace.empty())
    return holdup(Cause::kPaced, std::string(pace));
  switch (ending.pickup) {
    case Pickup::kOwed:
      if (ending.failures > 0)
        return holdup(Cause::kBackoff, fmt::format("{}. The next try is due {}.", failed, retry), wake);
      return can_send ? holdup(Cause::kDue, "Its wake goes out in the runner's next pass.")
                      : holdup(Cause::kDue,
                               "It is owed a wake. If it is handled without one, acknowledge it.", ack);
    case Pickup::kBuilt:
      return holdup(Cause::kSending,
                    around.runner.alive || !sends_here(around)
                        ? "A runner is sending its wake."
                        : "Its runner ended in mid-send. The next one will call the wake uncertain.");
    case Pickup::kParked:
      return holdup(Cause::kParked,
                    fmt::format("{}, so the wake is parked. The next try is due {}.", failed, retry), wake);
    case Pickup::kUncertain:
      return holdup(Cause::kUncertain,
                    "Its wake may or may not have gone out, and is not repeated unasked. If the collector "
                    "did not get it, ask for another.",
                    wake);
    case Pickup::kPending:
      return holdup(Cause::kProof,
                    "Its result has a collector envelope, which no --proof command has passed yet. Give the "
                    "runner one, or have the collector judge it.",
                    wake);
    case Pickup::kQuarantined:
      return holdup(
          Cause::kQuarantined,
          ending.from_file
              ? "Its file cannot be trusted, so it wakes nobody. Look at the file, then acknowledge it."
              : "Some of its records were lost, so find out how it ended. Then acknowledge it.",
          ack);
    case Pickup::kAdopted:
      return holdup(
          Cause::kAdopted,
          "It was adopted with no sign of handling, and wakes nobody. Acknowledge it once it is handled.",
          ack);
    case Pickup::kHeld:
      return holdup(Cause::kHeld,
                    "It was to wake nobody, but needs the collector. Acknowledge it once it is handled.",
                    ack);
    default:
      return holdup(Cause::kAwaitingAck, "Its wake was sent, and the collector has yet to acknowledge it.",
                    ack);
  }
}

}  // namespace

Circumstances circumstances_of(const std::string& store, Time now, const Summary& summary) {
  if (store.empty())
    return {.now = now, .runner = {.alive = true}, .role = summary.role, .retry_at = summary.retry_at};
  const bool is_cut_off = summary.role && relay::relay_health(store).link != relay::Link::kConnected;
  return {store,        now,        runner_health(store, now), count_unrecorded(store),
          summary.role, is_cut_off, summary.retry_at,          read_findings(store).damage};
}

std::vector<Holdup> holdups_of(const Status& status, const Circumstances& circumstances) {
  std::vector<Holdup> holdups;
  const auto unsent = std::ranges::count_if(status.open, awaits_runner, &OpenEnding::pickup);
  add_runner_faults(holdups, static_cast<std::uint64_t>(unsent), circumstances);
  const bool can_send = holdups.empty();
  for (const OpenEnding& ending : status.open) {
    if (ending.state == TaskState::kRunning) holdups.push_back(alert_of(ending));
    holdups.push_back(holdup_of(status.task, ending, circumstances, can_send));
    if (!ending.escalated.empty())
      holdups.push_back(
          {Cause::kEscalated, ending.position,
           fmt::format("It has been escalated to {}.", printable(join(ending.escalated, " and ")))});
  }
  if (status.state == TaskState::kExpected) holdups.push_back(expected(status, circumstances));
  if (status.state == TaskState::kRunning) {
    holdups.push_back(running(status, circumstances));
    add_unrecorded(holdups, circumstances);
  }
  if (!holdups.empty()) add_relay(holdups, circumstances);
  return holdups;
}

std::vector<Holdup> holdups_of_store(std::uint64_t unsent, const Circumstances& circumstances) {
  std::vector<Holdup> holdups;
  if (!circumstances.damage.empty()) {
    holdups.push_back(
        {.cause = Cause::kDamage,
         .text = fmt::format("A check of old data found that {}.", printable(circumstances.damage)),
         .command = command_line({"doctor"}, circumstances.store)});
  }
  if (auto twin = twin_warning(circumstances.role, circumstances.now))
    holdups.push_back({.cause = Cause::kTwin,
                       .text = std::move(*twin),
                       .command = command_line({"doctor"}, circumstances.store)});
  add_unrecorded(holdups, circumstances);
  add_relay(holdups, circumstances);
  add_runner_faults(holdups, unsent, circumstances);
  if (circumstances.role && !circumstances.role->awaited.empty()) {
    holdups.push_back(
        {.cause = Cause::kAwaitingLog,
         .text = "A wake is held back. " + awaiting(join(circumstances.role->awaited, " or "))});
  }
  return holdups;
}

std::optional<std::string> twin_warning(const std::optional<Role>& role, Time now) {
  if (!role || !role->twin || role->twin->heard + 24h < now) return std::nullopt;
  return fmt::format("At {}, two stores of the fleet had the id of {}, so one is a copy.",
                     format_local_time(role->twin->heard), printable(role->twin->machine));
}

std::string stuck_clause(const RunnerHealth& runner) {
  return fmt::format(
      "the runner (pid {}) is stuck{}", runner.stuck.value_or(0),
      runner.last_seen ? ", and was last seen at " + format_local_time(*runner.last_seen) : "");
}

std::string resume_command(std::int32_t pid) {
  return fmt::format("kill -CONT {}", pid);
}

std::string inert_word(std::string_view text) {
  if (printable(text) == text) return shell_word(text);
  std::string word = "$'";
  for (const char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '\'' && c != '\\';
    word += is_plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return word + "'";
}

std::string command_line(const std::vector<std::string>& words, const std::string& store) {
  std::string line = "donelog";
  for (const std::string& word : words) line.append(" ").append(inert_word(word));
  return store.empty() ? line : line + " --store " + inert_word(store);
}

std::string enable_command(const std::string& enable_file) {
  const std::string folder = enable_file.substr(0, enable_file.rfind('/') + 1);
  const std::string first =
      access(folder.c_str(), F_OK) == 0 ? "" : "mkdir -p " + inert_word(folder) + " && ";
  return first + "echo enabled > " + inert_word(enable_file);
}

std::string ack_command(const std::string& task, const std::vector<Position>& endings,
                        const std::string& store) {
  std::vector<std::string> words{"ack"};
  for (const Position position : endings) words.push_back(fmt::format("{}@{}", task, number(position)));
  words.emplace_back("--only");
  return command_line(words, store);
}

}  // namespace donelog
