#include <unistd.h>

#include "cli/client/agents/hook_event.h"
#include "cli/client/agents/hook_settings.h"
#include "cli/client/agents/panes.h"
#include "cli/client/agents/role.h"
#include "cli/client/args/server_variables.h"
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

void update_pane(const Pane& pane, const HookEvent& event, const ProcessId& agent) {
  try {
    // A headless agent that the pane's agent starts has the same variables.
    if (event.is_idle && event.has_closing && has_terminal(agent.pid))
      pane.set_state({agent, *event.is_idle});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): there is no store yet, or its disk is full.
  }
}

Attempt attempt_in(const std::string& text) {
  return Attempt{static_cast<std::uint32_t>(parse_number(text).value_or(0))};
}

AttemptFolder folder_of(const RunIdentity& run) {
  return {run.store, run.task, attempt_in(run.attempt)};
}

// The `run` whose executor the agent is. Any agent that the executor starts has its variables too.
std::optional<RunIdentity> run_of(const HookEvent& event, const ProcessId& agent) {
  auto run = parse_run_identity(own_variable(kRunVariable));
  if (!run || run->task != executor()) return std::nullopt;
  const auto first = event.has_closing ? read_runs_agent(folder_of(*run)) : std::nullopt;
  return first && first->process != agent && probe(first->process) == Liveness::kAlive ? std::nullopt : run;
}

// Returns whether the log need hear of it too. Only `run` learns how the agent exits, and a headless one does
// so at the end of its turn, so that one ending tells all.
bool tell_run(const RunIdentity& run, const HookEvent& event, const ProcessId& agent,
              const std::string& text) {
  const bool waits_for_nobody = is_headless(agent);
  const bool has_failed = waits_for_nobody && event.seen == Sighting::kApiError;
  if (event.has_closing && !event.is_frequent && !(waits_for_nobody && is_closing(*event.seen)))
    write_runs_agent(folder_of(run), {agent, event.ends_process, has_failed ? text : ""});
  return !is_closing(*event.seen) && !has_failed && !(waits_for_nobody && event.seen == Sighting::kTurnEnded);
}

// The same for one turn, however it is reported, so that the log takes it once.
std::string request_id(const HookEvent& event) {
  if (event.seen != Sighting::kTurnEnded || event.turn.empty()) return fresh_id();
  return to_hex(bytes_of(sha256({event.conversation, event.turn, event.text}))).substr(0, 24);
}

void report(const std::string& store, Observe observe, bool is_worth_saving) {
  try {
    if (!is_folder_for_server(store)) {
      LocalConnection owner(store, IfMissing::kCreate, kPatience);
      ask(owner, kObserveRoute, observe);
      return;
    }
    observe.process.reset();
    const std::optional<Server> server = server_in_environment();
    // The agent may have kept the variables of the `run` around it from its hook.
    if (!server || folder_for(*server) != store)
      throw Error(Code::kUnavailable, "DONELOG_URL is not that of the run");
    ServerConnection connection(*server, kPatience);
    ask(connection, kObserveRoute, observe);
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
  const ProcessId agent = agent_process();
  const std::optional<RunIdentity> around = run_of(event, agent);
  // The hook's --store is for the agents that no `run` has a store for.
  const std::string store = around ? around->store : call.store();
  const std::optional<Pane> pane = Pane::around(store);
  if (pane) update_pane(*pane, event, agent);
  if (!event.seen) return Exit::kOk;

  // A dispatcher that calls `start` itself sets only this variable.
  const std::string own = around                              ? around->task
                          : environment(kRunVariable).empty() ? own_variable("DONELOG_TASK")
                                                              : "";
  const std::optional<ProcessId> woken = pane ? pane->collector() : std::nullopt;
  const bool is_collector = woken == agent || !own_variable(kCollectorVariable).empty() ||
                            (own.empty() && (woken || is_collectors_project(event.directory)));
  Observe observe{
      .id = request_id(event),
      .task = own.empty() ? task_named_after(event) : own,
      .seen = *event.seen,
      .text = event.seen == Sighting::kWorking
                  ? ""
                  : shorten(own_secret_variables().mask(event.text), kTextCharacters),
      .attempt = own.empty() ? std::nullopt : std::optional(attempt_in(environment("DONELOG_ATTEMPT"))),
      .process = own.empty() && event.has_closing ? std::optional(agent) : std::nullopt,
      .team = name_from(call, "team"),
      .directory = event.directory,
      .time = now};
  if (around && !tell_run(*around, event, agent, observe.text)) return Exit::kOk;
  if (!own.empty() && (is_collector || is_closing(observe.seen))) return Exit::kOk;
  if (is_collector) {
    if (event.is_frequent || !event.has_closing) return Exit::kOk;
    // It may have been followed before it was known for one.
    observe.seen = Sighting::kClosedByUser;
    observe.text.clear();
  }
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
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
