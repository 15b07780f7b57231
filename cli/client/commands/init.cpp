#include <unistd.h>

#include <filesystem>

#include <fmt/core.h>

#include "cli/client/args/settings.h"
#include "cli/client/init/questions.h"
#include "cli/client/init/steps.h"
#include "cli/client/pickup/sending.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/text.h"
#include "projections/secrets/notify_url.h"
#include "projections/wakes/runner/enable_file.h"
#include "projections/wakes/senders/notify_sender.h"

namespace donelog::cli {
namespace {

constexpr std::size_t kMaxUrlBytes = 64 * 1024;

struct Wishes {
  bool claude = false;
  bool codex = false;
  bool collector = false;
  std::optional<std::string> url;

  bool names_hooks() const { return claude || codex || collector; }
};

// What the settings say of the runner.
struct Pickups {
  std::string enable_file;
  bool has_sender = false;
};

Pickups pickups_of(Invocation& call) {
  const Command& command = command_named("pickup");
  Settings settings = read_settings(command, call.store());
  const Invocation pickup(command, std::move(settings.request), call.store(), call.out());
  return {pickup.path("enable-file").value_or(call.store() + '/' + kEnableFile),
          !sender_key(pickup).empty() || !settings.collectors.empty()};
}

std::vector<Hooks> hooks_for(const Wishes& wishes, const std::string& store) {
  std::vector<Hooks> hooks;
  if (wishes.claude) hooks.push_back(executor_hooks(Agent::kClaude, store));
  if (wishes.codex) hooks.push_back(executor_hooks(Agent::kCodex, store));
  if (!wishes.collector) return hooks;
  const std::string project = std::filesystem::current_path();
  if (std::error_code ignored; std::filesystem::equivalent(project, absolute_path("~"), ignored)) {
    throw Error(Code::kInvalid, "the home directory is no project, and every agent would take its settings",
                "Run `init --collector` in the directory where the collector works.");
  }
  if (wishes.claude || !wishes.codex) hooks.push_back(collector_hooks(Agent::kClaude, project, store));
  if (wishes.codex) hooks.push_back(collector_hooks(Agent::kCodex, project, store));
  return hooks;
}

void complete(Wishes& wishes, const Invocation& call, bool has_sender) {
  std::string url = call.text("notify").value_or("");
  if (can_ask() && (url == "-" || (!call.text("notify") && !has_sender))) {
    url = ask_for_secret(
        "Where should notices go? Type an Apprise URL, such as ntfy://TOPIC, or nothing. It is not shown: ");
    if (!trim(url).empty()) wishes.url = parse_notify_url(url);
  } else if (call.text("notify")) {
    wishes.url = parse_notify_url(url == "-" ? read_all(STDIN_FILENO, "stdin", kMaxUrlBytes) : url);
  }
  if (!can_ask() || wishes.names_hooks()) return;
  const auto is_used = [](Agent agent) { return access(settings_folder(agent).c_str(), F_OK) == 0; };
  wishes.claude = ask_whether("Follow your Claude Code conversations?", is_used(Agent::kClaude));
  wishes.codex = ask_whether("Follow your Codex conversations?", is_used(Agent::kCodex));
}

// Returns whether all went well. One file that cannot be changed stops nothing else.
bool for_each_file(Changes& changes, const std::vector<Hooks>& all, void (*step)(Changes&, Hooks)) {
  bool is_whole = true;
  for (const Hooks& hooks : all) {
    try {
      step(changes, hooks);
    } catch (const Error& error) {
      changes.call().out().warn(error);
      is_whole = false;
    }
  }
  return is_whole;
}

bool undo(Changes& changes, const Wishes& wishes) {
  const std::string enable_file = pickups_of(changes.call()).enable_file;
  if (wishes.names_hooks()) return for_each_file(changes, hooks_for(wishes, changes.store()), undo_hooks);
  // The store, and with it the record of what was installed, may have been removed.
  const std::vector<Hooks> hooks = changes.installed().hooks.empty()
                                       ? hooks_for({.claude = true, .codex = true}, changes.store())
                                       : changes.installed().hooks;
  const bool is_whole = for_each_file(changes, hooks, undo_hooks);
  undo_sending(changes, enable_file);
  undo_notices(changes);
  return is_whole;
}

// Returns false if endings from before are owed a wake, and nobody has asked for those.
bool may_start(Invocation& call) {
  const std::uint64_t owed =
      store_exists(call.store()) ? ask(call.owner(IfMissing::kRefuse), kSummaryRoute).unsent : 0;
  if (owed == 0 || call.is_on("backlog")) return true;
  const std::string backlog =
      fmt::format("the store has {} that nobody was woken for", counted(owed, "ending"));
  if (can_ask() && ask_whether(fmt::format("Wait: {}. Send those too?", backlog), false)) return true;
  call.out().warn(
      Error(Code::kConflict, "sending was not started, since " + backlog,
            fmt::format("Run this again with --backlog to send them, or after `{} ack --all` to drop them.",
                        call.program())));
  return false;
}

bool set_up(Changes& changes, Wishes wishes) {
  Invocation& call = changes.call();
  const Pickups before = pickups_of(call);
  complete(wishes, call, before.has_sender);
  const std::vector<Hooks> hooks = hooks_for(wishes, call.store());
  if (wishes.url) check_notify_url(*wishes.url);
  const bool was_sending = before.has_sender && !why_sending_is_off(before.enable_file);
  const bool has_sender = before.has_sender || wishes.url;
  const bool starts = has_sender && (was_sending || may_start(call));

  if (!store_exists(call.store()))
    changes.make("Make the store " + call.store(),
                 [&] { ask(call.owner(IfMissing::kCreate), kSummaryRoute); });
  // With sending on, the next runner would send the backlog to a sender that is set now.
  const bool is_new = wishes.url && (starts || why_sending_is_off(before.enable_file)) &&
                      set_up_notices(changes, *wishes.url);
  const bool has_hooks = for_each_file(changes, hooks, set_up_hooks);
  if (wishes.codex && !changes.is_empty())
    call.out().note("Codex runs a hook only once you trust it: type /hooks there.");
  if (is_new && runner_health(call.store(), SystemClock().now()).alive && !before.has_sender)
    call.out().note("A runner is alive already. It takes the new settings when it is started again.");
  if (starts) start_sending(changes, before.enable_file);
  if (!has_sender)
    call.out().note(
        fmt::format("Nobody is told of endings yet. For notices, run: {} init --notify URL", call.program()));
  if (is_new) {
    changes.make("Send a test notice", [&] {
      const Sent sent =
          send_notice(*wishes.url, {"donelog is set up", "Notices of your agents will arrive here."}, 1min);
      if (sent.outcome == Outcome::kSent) return;
      throw Error(Code::kUnavailable,
                  "all is set up, but the test notice may not have arrived: " + sent.detail,
                  "Notices wait until the service takes them. If the URL is wrong, run this again with the "
                  "right one.");
    });
  }
  return has_hooks && starts == has_sender;
}

Exit run(Invocation& call) {
  const Wishes wishes{call.is_on("claude"), call.is_on("codex"), call.is_on("collector")};
  Changes changes(call);
  const bool is_whole = call.is_on("undo") ? undo(changes, wishes) : set_up(changes, wishes);
  if (changes.is_empty() && is_whole) call.out().note("There is nothing to change.");
  return is_whole ? Exit::kOk : Exit::kNegative;
}

const Command kCommand{
    .name = "init",
    .summary = "Set up notices of what your coding agents do",
    .description =
        "It makes the store, writes its settings, merges hooks into the agents' settings, switches sending "
        "on, starts a "
        "runner and sends a test notice. The runner is a user unit where there is systemd. On a terminal, it "
        "asks for "
        "what the flags leave open. Running it again changes nothing.\n\n"
        "It exits 1 if it left something undone: settings that it cannot parse, or sending, for a store with "
        "old "
        "endings that are still owed a wake.",
    .flags = {{.name = "notify",
               .value = "URL",
               .help = "Where Apprise is to send notices. With -, it is read from stdin"},
              {.name = "claude", .help = "Follow all of your Claude Code conversations, with `observe`"},
              {.name = "codex", .help = "The same for Codex"},
              {.name = "collector",
               .help = "Show the inbox to the agent that works in this directory. For Codex, add --codex"},
              {.name = "backlog", .help = "Switch sending on even if that sends wakes for old endings"},
              {.name = "dry-run", .help = "Show the changes, and make none"},
              {.name = "undo",
               .help =
                   "Take out all that init put in, or just the hooks that the flags name. The log stays"}},
    .json = "each `change`, and whether it was a `dry_run`.",
    .examples = {{"See what it would change", "donelog init --claude --codex --dry-run"},
                 {"Take it all out again", "donelog init --undo"}},
    .run = run,
};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
