#include <unistd.h>

#include "cli/client/agents/hook_event.h"
#include "cli/client/agents/hook_settings.h"
#include "cli/client/agents/panes.h"
#include "cli/client/attempts/attempts.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/proof/hash.h"
#include "projections/secrets/variables.h"
#include "projections/tasks/commands/attempt_folder.h"
#include "projections/tasks/run_identity.h"
#include "projections/tasks/unrecorded.h"
#include "projections/wakes/senders/sender.h"

namespace donelog::cli {
namespace {

constexpr std::size_t kMaxInputBytes = 64 * 1024 * 1024;  // A hook gets all that a tool returned.
constexpr std::size_t kTextCharacters = 2000;
constexpr Duration kPatience = 600ms;  // It leaves time to save the request.

// Returns whether the agent has been sent a wake in its pane.
bool update_pane(const std::string& store, const HookEvent& event, const ProcessId& agent) {
  const std::optional<Pane> pane = Pane::of(store, agent);
  if (!pane) return false;
  try {
    if (event.is_idle) pane->set_state({agent, *event.is_idle});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): there is no store yet, or its disk is full.
  }
  return pane->has_collector(agent);
}

// The same for one turn, however it is reported, so that the log takes it once.
std::string request_id(const HookEvent& event) {
  if (event.seen != Sighting::kTurnEnded || event.turn.empty()) return fresh_id();
  return to_hex(bytes_of(sha256({event.conversation, event.turn, event.text}))).substr(0, 24);
}

void report(const std::string& store, const Observe& observe, bool is_worth_saving) {
  try {
    Connection owner(store, IfMissing::kCreate, kPatience);
    ask(owner, kObserveRoute, observe);
  } catch (const Error& error) {
    if (!is_outage(error) || !is_worth_saving) throw;
    save_unrecorded(store, observe, *observe.time);
  }
}

Exit run(Invocation& call) {
  const Time now = SystemClock().now();
  if (call.arguments().empty() && isatty(STDIN_FILENO) != 0)
    throw Error(Code::kInvalid, "observe takes an agent's JSON on stdin",
                "Make it an agent's hook: donelog init");
  const HookEvent event = parse_hook_event(
      call.arguments().empty() ? read_all(STDIN_FILENO, "stdin", kMaxInputBytes) : call.arguments().back());
  const std::string own = executor();
  // The hook's --store is for the agents that no `run` has a store for.
  auto around = parse_run_identity(environment(kRunVariable));
  if (around && around->task != own) around.reset();
  const std::string store = around ? around->store : call.store();
  const std::optional<ProcessId> agent = event.has_closing ? std::optional(agent_process()) : std::nullopt;
  const bool was_woken = agent && update_pane(store, event, *agent);
  if (!event.seen) return Exit::kOk;

  Observe observe{.id = request_id(event),
                  .task = own.empty() ? task_named_after(event) : own,
                  .seen = *event.seen,
                  .attempt = around ? std::optional(Attempt{static_cast<std::uint32_t>(
                                          parse_count(around->attempt, 1, UINT32_MAX))})
                                    : std::nullopt,
                  .process = own.empty() ? agent : std::nullopt,
                  .team = name_from(call, "team"),
                  .directory = event.directory,
                  .time = now};
  // Only `run` learns whether the agent goes on to exit in good order.
  if (around && observe.attempt) AttemptFolder(store, own, *observe.attempt).set_closed(event.ends_process);
  if (is_closing(observe.seen)) {
    if (!own.empty()) return Exit::kOk;  // Whoever set the variable ends the task.
  } else if (was_woken || !environment(kCollectorVariable).empty() ||
             (own.empty() && is_collectors_project(event.directory))) {
    return Exit::kOk;
  }
  if (observe.seen != Sighting::kWorking)
    observe.text = shorten(own_secret_variables().mask(event.text), kTextCharacters);
  report(store, observe, !event.is_frequent);
  return Exit::kOk;
}

const Command kCommand{
    .name = "observe",
    .summary = "Follow a coding agent, as its hook",
    .description =
        "It takes what Claude Code or Codex tells a hook. A finished turn, a question and an API error each "
        "raise an "
        "alert, which is owed a wake, and is dropped when the agent goes on. An agent that vanishes has "
        "died, and one "
        "that is closed has not. `init` installs it.\n\n"
        "The task is that of the `run` around the agent, or else is named after the directory and the "
        "conversation. A "
        "collector's turns are passed over.\n\n"
        "It always exits 0, within 1.3 s, and prints nothing on stdout. What the owner does not take in time "
        "is saved "
        "in `unrecorded/`.",
    .arguments = {{"JSON", "What Codex gives its `notify` command. Without it, stdin is read",
                   Arity::kOptional}},
    .flags = {kTeamFlag},
    .json = "nothing.",
    .examples =
        {{"A finished turn, as Codex reports it",
          R"(donelog observe '{"type":"agent-turn-complete","thread-id":"1f2e","last-assistant-message":"Done."}')"}},
    .outlives_bad_settings = true,
    .hook = Hook::kSilent,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
