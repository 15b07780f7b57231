#include "cli/client/pickup/agent_senders.h"

#include <unistd.h>

#include <thread>

#include <fmt/core.h>

#include "cli/client/agents/panes.h"
#include "engine/base/text.h"
#include "engine/json/state_file.h"
#include "engine/process/detach.h"
#include "engine/process/process_table.h"
#include "projections/wakes/holdups/holdups.h"

namespace donelog::cli {

HeadlessSender::HeadlessSender(std::vector<std::string> argv, std::string directory,
                               const PickupSettings& settings)
    : argv_(std::move(argv)),
      directory_(std::move(directory)),
      store_(settings.store),
      task_("collector-" + settings.policy.collector) {}

bool HeadlessSender::is_busy() const {
  const auto process = json::read_state_file<ProcessId>(fmt::format("{}/{}.pid", store_, task_));
  return process && probe(*process) == Liveness::kAlive;
}

Sent HeadlessSender::send(const Wake& wake, const std::string& prompt, const Keys& /*keys*/) {
  if (!can_run(argv_[0])) return {Outcome::kFailed, "the agent's program was not found"};
  Outcome on_error = Outcome::kFailed;
  try {
    Child child{
        .argv = {own_program(), "run", task_, "--store=" + store_, "--no-wake", "--finish-on-exit", "--"},
        .input = prompt + '\n',
        .environment = collector_environment(wake),
        .directory = directory_};
    child.argv.insert(child.argv.end(), argv_.begin(), argv_.end());
    const std::string log = fmt::format("{}/{}.log", store_, task_);
    unlink(log.c_str());
    const ProcessId process = identify(start_in_background(std::move(child), log));
    on_error = Outcome::kUncertain;
    replace_file(fmt::format("{}/{}.pid", store_, task_), json::encode(process), Durability::kLazy);
    return {Outcome::kSent};
  } catch (const Error& error) {
    return {on_error, error.what()};
  }
}

struct PaneSender::Found {
  std::string id;
  Pane pane;
  Pane::State state;
  bool takes_keys = false;
};

PaneSender::PaneSender(std::string target, const PickupSettings& settings)
    : target_(std::move(target)), store_(settings.store) {
  for (const Collector& collector : settings.policy.collectors) {
    if (collector.name == settings.policy.collector) teams_ = collector.teams;
  }
}

// Throws kUnavailable if there is none.
PaneSender::Found PaneSender::find_agent() const {
  // Alone, display-message would answer for another pane if the target is missing.
  const std::string said = tmux({"capture-pane", "-p", "-S0", "-E0", "-t", target_, ";", "display-message",
                                 "-p", "-t", target_, "#{pid} #{pane_id} #{pane_in_mode}"});
  const auto words = split(std::string_view(said).substr(said.rfind('\n') + 1), ' ');
  const std::optional<Pane> pane =
      words.size() == 3 ? std::optional(Pane(store_, words[0], words[1])) : std::nullopt;
  const auto state = pane ? pane->state() : std::nullopt;
  if (!state) throw Error(Code::kUnavailable, "the pane has no agent whose hooks run `donelog observe`");
  // An agent that is told starts a turn at once. If it has not, the keys were lost.
  const bool was_just_told = state->told && std::chrono::abs(SystemClock().now() - *state->told) < 1min;
  const bool is_stopped = find_process(state->agent.pid).value_or(ProcessEntry{}).is_stopped;
  return {std::string(words[1]), *pane, *state,
          state->is_idle && !was_just_told && !is_stopped && words[2] == "0"};
}

bool PaneSender::is_busy() const {
  try {
    return !find_agent().takes_keys;
  } catch (const Error&) {
    return false;  // So that the wake fails, which is retried, shown and escalated.
  }
}

Sent PaneSender::send(const Wake& wake, const std::string& /*prompt*/, const Keys& /*keys*/) {
  std::vector<std::string> inbox{"inbox"};
  for (const std::string& team : wake.escalation ? std::vector<std::string>() : teams_)
    inbox.insert(inbox.end(), {"--team", team});
  const std::string text =
      fmt::format("{}donelog wake {}: news of {}. Read it with `{}`, and acknowledge what you handle.",
                  wake.reminder     ? "REMINDER, "
                  : wake.escalation ? "ESCALATION, "
                                    : "",
                  wake.id, counted(wake.tasks.size(), "task"), command_line(inbox, store_));
  Outcome on_error = Outcome::kFailed;
  try {
    Found found = find_agent();
    if (!found.takes_keys) return {Outcome::kFailed, "the agent has just begun other work"};
    found.pane.mark_collector(found.state.agent);
    found.state.told = SystemClock().now();
    found.pane.set_state(found.state);
    on_error = Outcome::kUncertain;
    tmux({"send-keys", "-t", found.id, "-l", "--", text});
    std::this_thread::sleep_for(300ms);  // An Enter that comes with the text is taken for a part of a paste.
    tmux({"send-keys", "-t", found.id, "Enter"});
    return {Outcome::kSent};
  } catch (const Error& error) {
    return {on_error, error.what()};
  }
}

}  // namespace donelog::cli
