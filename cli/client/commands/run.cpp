#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <mutex>

#include <fmt/core.h>

#include "cli/client/agents/role.h"
#include "cli/client/args/server_variables.h"
#include "cli/client/attempts/ask_or_save.h"
#include "cli/client/attempts/attempts.h"
#include "cli/client/attempts/launchers.h"
#include "cli/client/attempts/run_beats.h"
#include "cli/client/attempts/run_handover.h"
#include "cli/client/attempts/run_in_pane.h"
#include "cli/client/attempts/run_output.h"
#include "cli/client/attempts/saved_for_server.h"
#include "engine/base/on_exit.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/process/detach.h"
#include "engine/process/wrapped_command.h"
#include "projections/secrets/variables.h"
#include "projections/wakes/senders/sender.h"
#include "projections/wakes/senders/wake_chain.h"

namespace donelog::cli {
namespace {

using Instant = std::chrono::steady_clock::time_point;

// An agent that was closed has not died. Returns whether that is in the log.
bool report_closing(Invocation& call, const Running& running) {
  try {
    ask(call.owner(IfMissing::kCreate), kObserveRoute,
        {.task = running.task, .seen = Sighting::kClosed, .attempt = running.attempt});
    return true;
  } catch (const Error&) {
    call.disconnect();
    return false;
  }
}

Exited exit_of(const Invocation& call, const Running& running, const ChildResult& result, int interruption,
               const std::string& api_error) {
  Exited exited{.task = running.task, .attempt = running.attempt};
  const bool stands_in = call.is_on("finish-on-exit");
  const bool started = result.end != ChildEnd::kNotStarted;
  const std::string loss = lost_output();
  if (stands_in)
    exited.state =
        result.succeeded() && interruption == 0 && loss.empty() ? TaskState::kDone : TaskState::kFailed;
  if (exited.state != TaskState::kDone) {
    const std::string cause = interruption != 0 && result.end == ChildEnd::kExited
                                  ? fmt::format("was interrupted by signal {} (SIG{}) and ", interruption,
                                                sigabbrev_np(interruption))
                                  : "";
    exited.reason = fmt::format("the command {}{}{}", cause, describe_end(result),
                                started && !stands_in ? ", without finish" : "");
    if (!api_error.empty()) exited.reason += ", after an API error: " + api_error;
    if (!loss.empty()) exited.reason += ", and " + loss;
  }
  return exited;
}

// Returns whether the ending is in the log.
bool report(Invocation& call, Exited exited, bool is_worth_a_note = false) {
  exited.id = fresh_id();
  try {
    const Finished finished = ask_or_save(call, kExitRoute, exited);
    if (!finished.duplicate && finished.state == TaskState::kDied && is_worth_a_note) {
      call.out().note(fmt::format("donelog: {} died: {}.", exited.task, exited.reason));
    }
    return true;
  } catch (const Error& error) {
    call.out().warn(error);
    return false;
  }
}

void attach_launched(Connection& owner, const Running& running, std::int32_t pid) {
  ask(owner, kAttachRoute,
      {.task = running.task, .attempt = running.attempt, .process = identify(pid), .launched = true});
}

// If the command was a launcher, the attempt goes on in what it launched. Returns whether it does.
bool follow_launched(Invocation& call, const Running& running, const RunIdentity& identity,
                     Companion& companion) {
  constexpr std::size_t kMostAttached = 8;
  // When the first process of a PID namespace ends, so do all the others.
  if (getpid() == 1) return false;
  std::vector<ProcessEntry> launched = launched_by(identity);
  if (launched.empty()) return false;
  launched.resize(std::min(launched.size(), kMostAttached));
  try {
    Connection& owner = call.owner(IfMissing::kCreate);
    if (!ask(owner, kBeatRoute, {.task = running.task, .attempt = running.attempt}).running) return false;
    // The companion lives until the processes that these start in turn are gone too, so it is attached for
    // them. With a server it reports their end itself.
    if (!call.server()) {
      attach_launched(owner, running, companion.pid());
      for (const ProcessEntry& process : launched) attach_launched(owner, running, process.pid);
    }
  } catch (const Error& error) {
    call.out().warn(error);
    call.disconnect();
    if (!call.server()) return false;
  }
  companion.leave();
  call.out().note(fmt::format("donelog: {} goes on in pid {} ({}), which the command left running.",
                              running.task, launched[0].pid, launched[0].name));
  return true;
}

// This run as shell text, up to its `--`. It will be started with another PATH and other variables.
std::string own_line(const Invocation& call) {
  std::string line = fmt::format("{} run {}", shell_word(own_program()), shell_word(call.arguments()[0]));
  if (!call.server()) line += " --store " + shell_word(call.store());
  for (const char* name : {kCaFileVariable, kTokenFileVariable, kUrlVariable}) {
    if (call.server() && !environment(name).empty())
      line.insert(0, fmt::format("{}={} ", name, shell_word(environment(name))));
  }
  if (call.server()) line.insert(0, "env ");
  for (const char* flag : {"team", "title", "group", "schedule-id", "pid", "log", "deadline", "idle"}) {
    if (const auto value = call.text(flag)) line += fmt::format(" --{} {}", flag, shell_word(*value));
  }
  for (const char* flag : {"finish-on-exit", "no-wake"}) {
    if (call.is_on(flag)) line += fmt::format(" --{}", flag);
  }
  return line;
}

// The companion's own connection to the owner is made for each ending, so that it never keeps an owner up.
Companion::Duties duties_of(Invocation& call, const Running& running, const RunIdentity& identity,
                            const Fd& alive, const AttemptFolder& folder, std::int32_t command) {
  const auto record = [&call](const Finish& finish) {
    const OnExit disconnect([&] { call.disconnect(); });
    unsetenv(kRunVariable);  // That of an outer run, which has no say in this ending.
    return ask_or_save(call, kFinishRoute, finish);
  };
  const auto terminal =
      call.text(kIdleFlag.name) || keeps_pane(identity.task) ? std::make_shared<TerminalWatch>() : nullptr;
  const auto beat = [&folder] { folder.note_sign_of_life(SystemClock().now()); };
  const auto secrets = std::make_shared<SecretWatch>(folder, command);
  const auto beats = call.server() ? std::make_shared<RunBeats>(call, running, folder) : nullptr;
  const auto turn = std::make_shared<std::mutex>();  // The two duties have a thread each, and share `call`.
  const auto each_tick = [&identity, &folder, record, terminal, beat, secrets, beats, turn, is_kept = false,
                          next_keep = Instant()]() mutable {
    const std::scoped_lock lock(*turn);
    secrets->look();
    serve_sandbox(identity, record, beat);
    if (terminal && terminal->has_seen_output()) {
      beat();
      is_kept = false;
    }
    if (beats) beats->tick();
    // A pane that is killed takes its text with it.
    if (const Instant now = Instant::clock::now();
        !is_kept && now >= next_keep && keeps_pane(identity.task)) {
      keep_pane(folder, own_secret_variables());
      is_kept = true;
      next_keep = now + 1s;
    }
  };
  const auto when_left = [&call, &running, &identity, &folder, turn] {
    await_launched(identity);
    if (!call.server()) return;
    const std::scoped_lock lock(*turn);
    call.disconnect();
    if (report(call, {.task = running.task,
                      .attempt = running.attempt,
                      .reason = "what the command left running ended without finish"}))
      folder.remove();
  };
  return {.kept_descriptor = alive.get(), .each_tick = each_tick, .when_left = when_left};
}

// As a shell would have it.
Exit exit_like(const ChildResult& result) {
  constexpr int kCannotRun = 126;
  constexpr int kNotFound = 127;
  constexpr int kSignalled = 128;
  if (result.end == ChildEnd::kNotStarted)
    return static_cast<Exit>(result.code == ENOENT ? kNotFound : kCannotRun);
  if (result.end == ChildEnd::kExited) return static_cast<Exit>(result.code);
  // A shell stops its script at Ctrl-C only if the command died of it.
  if (result.code == SIGINT) {
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    std::signal(SIGINT, SIG_DFL);
    std::raise(SIGINT);
    sigprocmask(SIG_UNBLOCK, &interrupt, nullptr);
  }
  return static_cast<Exit>(kSignalled + result.code);
}

Running record_start(Invocation& call, Start start, const std::string& masks) {
  start.chain = own_chain();
  start.is_run = true;
  std::string log;
  if (call.server()) {
    catch_up_on_saved(call);
    log = std::exchange(start.log, {});
    start.idle = start.idle.value_or(kRunSilence);
  } else {
    start.process = identify(getpid());
    start.masks = masks;
  }
  Running running = ask(call.owner(IfMissing::kCreate), kStartRoute, start);
  warn_about(call, start, running);
  if (!call.server()) return running;
  try {
    make_private_directory(call.store());
  } catch (const Error& error) {
    call.out().warn(
        error.with_hint("No output is kept, and no ending can be saved. Set XDG_STATE_HOME to a folder that "
                        "can be written."));
  }
  const AttemptFolder folder(call.store(), running.task, running.attempt);
  folder.remove();
  folder.create(masks, log);
  folder.pass_over_old_log();
  return running;
}

std::vector<Variable> variables_for(const Invocation& call, const RunIdentity& identity) {
  std::vector<Variable> variables{{"DONELOG_TASK", identity.task},
                                  {"DONELOG_ATTEMPT", identity.attempt},
                                  {kRunVariable, format_run_identity(identity)},
                                  {kChainVariable, std::nullopt}};
  if (!call.server())
    variables.insert(variables.end(), {{"DONELOG_STORE", call.store()}, {kUrlVariable, std::nullopt}});
  // What a collector dispatches is an executor.
  if (own_chain() == 0) variables.push_back({kCollectorVariable, std::nullopt});
  return variables;
}

Exit run(Invocation& call) {
  call.refuse_from_afar("tmux", "Open the pane yourself, with `run` as its command.");
  const Start start = start_of(call);
  if (call.trailing().empty()) {
    throw Error(Code::kInvalid, "run needs a command",
                "Put it after --, as in: donelog run task-42 -- ./work.sh");
  }
  const bool stands_in = call.is_on("finish-on-exit");
  refuse_launcher(call.trailing(), start.task, own_line(call), stands_in);
  if (call.is_on("tmux")) {
    run_in_pane(call);
    return Exit::kOk;
  }
  const auto other = process_of(call);
  Secrets secrets = own_secret_variables();
  secrets.add(secret_variables_in(call.trailing()));
  const Running running =
      record_start(call, start, start.log.empty() ? "" : masks_of(other) + secrets.hashes());
  const RunIdentity identity = new_run_identity(call.store(), running.task, running.attempt);
  // With a server, this machine may have no folder to give.
  const Fd alive = identity.folder_id.empty() && call.server() ? Fd() : hold_alive(identity);
  const AttemptFolder folder(call.store(), running.task, running.attempt);
  secrets.add(call.out().secrets());
  std::array<Fd, 2> pipes = call.is_on("capture") ? capture_output(folder, secrets) : std::array<Fd, 2>{};
  WrappedCommand child(call.trailing(), variables_for(call, identity), {pipes[0].get(), pipes[1].get()});
  pipes = {};
  // The attempt lives while either process does, so the command is on record before it can outlive us.
  Connection& owner = call.owner(IfMissing::kCreate);
  if (!call.server()) attach_launched(owner, running, child.pid());
  if (other) ask(owner, kAttachRoute, {.task = running.task, .attempt = running.attempt, .process = *other});
  call.disconnect();

  Companion companion(child.pid(), duties_of(call, running, identity, alive, folder, child.pid()));
  const ChildResult result = child.run(companion);
  folder.flush();
  if (result.end == ChildEnd::kNotStarted) {
    call.out().error(Error(Code::kInvalid,
                           fmt::format("{} {}", in_quotes(call.trailing()[0]), describe_end(result)),
                           "No shell reads the command. For one, use: -- sh -c '…'"));
  }
  const bool may_have_launched = result.succeeded() && child.interruption() == 0 && !stands_in;
  const bool goes_on = may_have_launched && follow_launched(call, running, identity, companion);
  const RunsAgent agent = read_runs_agent(folder).value_or(RunsAgent{});
  const bool was_closed = may_have_launched && agent.is_closed;
  const bool is_recorded =
      !goes_on && ((was_closed && report_closing(call, running)) ||
                   report(call, exit_of(call, running, result, child.interruption(), agent.api_error),
                          result.end != ChildEnd::kNotStarted));
  await_output(folder);
  if (is_recorded) folder.remove();
  if (const std::string loss = lost_output(); !loss.empty()) {
    const Error error(Code::kUnavailable, fmt::format("{} ran, but {}", running.task, loss));
    if (result.succeeded()) throw Error(error);
    call.out().warn(error);
  }
  // What was saved may vanish with the container, so its starter must not take it for a success.
  return call.server() && result.succeeded() && !is_recorded && !goes_on ? Exit::kUnavailable
                                                                         : exit_like(result);
}

const Command kCommand{
    .name = "run",
    .group = Group::kTasks,
    .summary = "Start a task, run its executor, and notice how it ends",
    .description =
        "CMD gets our terminal, stdin and signals, and DONELOG_TASK, DONELOG_ATTEMPT and DONELOG_STORE in "
        "its "
        "environment. If it ends without `finish`, the task has `died`, which owes a wake. That holds too if "
        "this command and the owner are killed with it. An ending other than `done` keeps the last 4 KiB "
        "that CMD printed on each of stdout and stderr, unless that is a terminal.\n\n"
        "A CMD that hands its work to tmux or another server and returns is refused, with a line that works. "
        "One that leaves a process behind goes on in that process.\n\n"
        "The exit status is CMD's: 128 and the number of a signal that ended it, or 127 or 126 if it could "
        "not "
        "start. If the start cannot be recorded, CMD does not run. If CMD succeeds but its output could not "
        "be written, or its ending could not reach a server, the status is 5.",
    .arguments = {{"TASK", "The task's id"}},
    .flags = {kTeamFlag,
              kTitleFlag,
              kGroupFlag,
              kScheduleFlag,
              {.name = "pid", .value = "PID", .help = "One more process that works on it"},
              kLogFlag,
              kDeadlineFlag,
              kIdleFlag,
              {.name = "tmux",
               .help = "Run it in a new tmux session, and return at once. Its last words are the pane's"},
              {.name = "capture",
               .help = "Keep the end of stdout and stderr, where they are not a terminal",
               .fallback = kOn,
               .setting = true},

              {.name = "finish-on-exit",
               .help = "Where CMD does not call finish, exit 0 means done, and anything else failed",
               .setting = true},
              kQuietAttemptFlag,
              kPatienceFlag},
    .trailing = "The executor",
    .json = "nothing: stdout is CMD's.",
    .examples = {{"An executor that reports its own ending",
                  "donelog run task-43 --team dev1 -- sh -c 'donelog finish done'"},
                 {"Any program, judged by its exit status", "donelog run nightly --finish-on-exit -- true"}},
    .works_from_afar = true,
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
