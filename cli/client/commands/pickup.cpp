#include <algorithm>
#include <deque>
#include <future>

#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/pickup/collector_calls.h"
#include "cli/client/pickup/pass_printer.h"
#include "cli/client/pickup/sending.h"
#include "cli/client/pickup/watching.h"
#include "cli/protocol/wake_routes.h"
#include "engine/process/stop_signals.h"
#include "projections/wakes/runner/continuous.h"
#include "projections/wakes/runner/runner.h"

namespace donelog::cli {
namespace {

void note_nothing_due(Output& out, std::optional<Time> next) {
  out.note(next ? fmt::format("No wake is due before {}.", format_local_time(*next)) : "No wake is due.");
}

std::optional<Time> earlier(std::optional<Time> one, std::optional<Time> other) {
  return one && other ? std::min(one, other) : std::max(one, other);
}

Exit dry_run(Invocation& call, const std::vector<CollectorCall>& collectors) {
  const SystemClock clock;
  const auto feed = marker_feed_of(
      call, clock, [&](std::span<const Verdict> verdicts) { print_verdicts(call.out(), verdicts); },
      [&](const Error& error) { call.out().warn(error); });
  if (feed) feed->read({});
  std::vector<Verdict> verdicts;
  std::optional<Time> next;
  bool needs_key = false;
  for (const CollectorCall& collector : collectors) {
    const WakePolicy& policy = collector.settings.policy;
    DueWakes plan =
        store_exists(call.store()) ? ask(call.owner(IfMissing::kRefuse), kDueWakesRoute, policy) : DueWakes{};
    if (feed) plan = feed->forecast().amend(std::move(plan), policy);
    std::ranges::move(preview(plan, policy), std::back_inserter(verdicts));
    next = earlier(next, plan.next);
    needs_key = sender_key(*collector.call) == "cokacdir" || needs_key;
  }
  print_verdicts(call.out(), verdicts);
  if (verdicts.empty()) note_nothing_due(call.out(), next);
  note_if_off(call.out(), collectors[0].settings.enable_file);
  if (const auto fault = read_keys(call.store(), needs_key).fault) {
    call.out().note(fmt::format("The key cannot be used: {}. See what to mend: {} doctor", fault->reason,
                                call.program()));
  }
  return feed && feed->is_troubled() ? Exit::kNegative : Exit::kOk;
}

// All that serves one collector. Each has a thread, so that a slow sender holds up no other.
struct Service {
  Service(Invocation& its_call, const PickupSettings& settings, std::unique_ptr<Sender> its_sender, bool once,
          const Clock& clock, ServiceNotifier& notifier, const std::stop_token& stop, PassPrinter& printer)
      : call(its_call),
        sender(std::move(its_sender)),
        monitor(settings, *sender, once, clock, notifier, stop),
        wakes(call.owner(IfMissing::kCreate)),
        runner(
            wakes, *sender, settings,
            [&printer](std::span<const Verdict> verdicts) { printer.verdicts(verdicts); }, &monitor) {}

  Invocation& call;
  std::unique_ptr<Sender> sender;
  RunnerMonitor monitor;
  RemoteWakes wakes;
  Runner runner;
  Pass pass;  // That of --once.
};

// Does the first's work on this thread. One that fails stops the others, once their sends are recorded.
void side_by_side(std::deque<Service>& services, std::stop_source stop,
                  const std::function<void(Service&)>& work) {
  const auto guarded = [&](Service& service) {
    try {
      work(service);
    } catch (const std::exception&) {
      stop.request_stop();
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < services.size(); ++i)
    others.push_back(std::async(std::launch::async, guarded, std::ref(services[i])));
  guarded(services[0]);
  for (std::future<void>& other : others) other.get();
}

Exit run(Invocation& call) {
  const std::vector<CollectorCall> collectors = collector_calls(call);
  const bool once = call.is_on("once");
  if (call.is_on("dry-run")) return dry_run(call, collectors);

  ServiceNotifier notifier;
  const StopSignals signals;
  const std::stop_token stop = signals.source().get_token();
  PassPrinter printer(call, collectors[0].settings.enable_file, signals.source());
  const SystemClock clock;
  std::vector<std::unique_ptr<Sender>> senders;
  senders.reserve(collectors.size());
  for (const auto& [its_call, settings] : collectors)
    senders.push_back(
        sender_of(*its_call, settings, clock, [&](std::string_view text) { printer.complaint(text); }));
  const auto feed = marker_feed_of(
      *collectors[0].call, clock, [&](std::span<const Verdict> verdicts) { printer.verdicts(verdicts); },
      [&](const Error& error) { printer.warning(error); });
  std::deque<Service> services;
  for (const auto& [its_call, settings] : collectors)
    services.emplace_back(*its_call, settings, std::move(senders[services.size()]), once, clock, notifier,
                          stop, printer);

  if (!once) {
    printer.explain_if_off();
    const auto on_trouble = [&](const Error& error) {
      printer.warning(Error(error.code(), error.what(), "The runner keeps trying."));
    };
    side_by_side(services, signals.source(), [&](Service& service) {
      run_continuously(service.runner, service.call.log(IfMissing::kCreate), clock, stop, on_trouble,
                       &service == &services.front() ? feed.get() : nullptr);
      signals.source()
          .request_stop();  // Someone has stopped the owner, which a thread in mid-send has not heard.
    });
    printer.throw_if_failed();
    return Exit::kOk;
  }
  if (feed) feed->read(stop);
  side_by_side(services, signals.source(),
               [&](Service& service) { service.pass = service.runner.pass(stop); });
  std::optional<Time> next;
  bool is_clean = !feed || !feed->is_troubled();
  for (const Service& service : services) {
    const Pass& pass = service.pass;
    next = earlier(next, pass.next);
    const bool lacks_key =
        pass.blocked && pass.blocked != VerdictKind::kNoopDisabled && pass.blocked != VerdictKind::kNoopBusy;
    is_clean = is_clean && pass.unsent == 0 && !lacks_key && !pass.interrupted;
  }
  if (!printer.gave_verdicts() && !stop.stop_requested()) note_nothing_due(call.out(), next);
  printer.explain_if_off();
  printer.throw_if_failed();
  return is_clean ? Exit::kOk : Exit::kNegative;
}

constexpr Flag setting(std::string_view name, std::string_view value, std::string_view help,
                       std::string_view fallback = {}) {
  return {.name = name, .value = value, .help = help, .fallback = fallback, .setting = true};
}

const Command kCommand{
    .name = "pickup",
    .summary = "Wake the collector for the endings that are owed",
    .description =
        "Runs CMD once for each wake, with one line of JSON on its stdin. Exit 0 means sent. Any other "
        "status "
        "is a failure, which is retried. A signal or a timeout leaves the wake uncertain, and it is not "
        "repeated. Any number of runners may race.\n\n"
        "It also serves each [collector NAME] in donelog.conf, side by side. CMD gets the endings that none "
        "of those claims.\n\n"
        "Sending is off until the first line of the enable file is `enabled`. Without --once it runs until "
        "SIGTERM, SIGINT or `donelog stop`.",
    .flags =
        {
            setting("once", "", "Make one pass over what is due, and exit 1 if a send did not succeed"),
            setting("dry-run", "", "Show what one pass would send if sending were on, and change nothing"),
            setting("enable-file", "FILE", "The switch for sending, in place of pickup.enabled in the store"),
            setting("notify", "URL",
                    "Tell a person through Apprise, in place of CMD. @FILE names a file that holds the URL"),
            setting("agent", "COMMAND",
                    "Start this headless agent with the prompt on its stdin, in place of CMD"),
            setting("agent-directory", "DIR", "Where that agent works. Without it, the home directory"),
            setting("pane", "TARGET",
                    "Tell the idle agent in this tmux pane to read its inbox, in place of CMD"),
            setting("cokacdir", "CHAT", "Have cokacdir wake the collector in this chat, in place of CMD"),
            setting("cokacdir-program", "PATH", "The cokacdir to run", "cokacdir"),
            setting(
                "key-in-argv", "",
                "Give cokacdir the key as an argument, which other users can see; for builds before 0.8.1"),
            setting("batch", "N", "The most tasks in one wake", "20"),
            setting("max", "N", "The most tasks in one pass", "200"),
            setting("wakes-per-hour", "N", "Past this, endings wait and share the next wake; 0 for no limit",
                    "60"),
            setting("timeout", "DURATION", "How long the sender may take", "60s"),
            setting("retries", "N", "Tries after the first, before a wake is parked and tried every 10m",
                    "8"),
            setting("backoff", "DURATION", "The wait after a failure, doubling up to 10m", "1s"),
            setting("remind", "DURATION",
                    "Send one reminder for an ending still open after this; 0s for none", "1h"),
            setting("gather", "DURATION", "Let a new ending wait this long for others to share its wake",
                    "0s"),
            setting("in-flight", "N",
                    "Send no new wake while this many are neither acknowledged nor due their reminder; 0 for "
                    "no limit",
                    "0"),
            setting("output", "",
                    "Put the executors' last lines in prompts and notices. They may hold secrets"),
            setting("escalate-after", "DURATION",
                    "Wake another collector, once, for an ending still open after this"),
            setting("escalate-to", "NAME", "That collector"),
            setting("watch", "DIR", "Read the marker files and results in this folder before each pass"),
            kLedgerFlag,
            kProcessedFlag,
            kSuffixFlag,
            kSettleFlag,
            setting("proof", "CMD",
                    "A shell command that judges a result with a collector envelope, on its stdin"),
        },
    .trailing = "The sender",
    .json =
        "`verdict`, and `task`, `wake`, `file`, `reason`, `collector`, `reminder`, `escalation` and "
        "`dry_run` where they apply.",
    .examples = {{"See what is owed", "donelog pickup --dry-run"},
                 {"Send it, to a file", "donelog pickup --once -- tee -a wakes.jsonl"},
                 {"Keep sending as tasks end", "donelog pickup -- ./wake-collector.sh"},
                 {"The same through cokacdir, with the key that donelog.conf names",
                  "donelog pickup --cokacdir 123456789"}},
    .run = run};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
