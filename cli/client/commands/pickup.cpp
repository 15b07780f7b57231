#include <algorithm>
#include <exception>
#include <set>

#include <fmt/core.h>

#include "cli/client/args/invocation.h"
#include "cli/client/pickup/sending.h"
#include "cli/client/pickup/watching.h"
#include "cli/protocol/wake_routes.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/json/codec.h"
#include "engine/process/stop_signals.h"
#include "projections/wakes/holdups/holdups.h"
#include "projections/wakes/runner/continuous.h"
#include "projections/wakes/runner/enable_file.h"
#include "projections/wakes/runner/runner.h"

namespace donelog::cli {
namespace {

Colour colour_of(VerdictKind kind) {
  if (kind == VerdictKind::kWakeSent) return Colour::kGreen;
  if (kind == VerdictKind::kWakeFailed || kind == VerdictKind::kSealedKeyMissing) return Colour::kRed;
  return kind == VerdictKind::kWakeBuilt ? Colour::kPlain : Colour::kYellow;
}

// What follows the task on a verdict's line.
std::string remarks_of(const Verdict& verdict) {
  std::vector<std::string> remarks;
  if (!verdict.wake.empty()) remarks.push_back("wake " + verdict.wake);
  if (!verdict.file.empty()) remarks.push_back(printable(verdict.file));
  if (verdict.reminder) remarks.emplace_back("(reminder)");
  if (verdict.dry_run) remarks.emplace_back("(dry run)");
  // One note says why sending is off, for all tasks.
  if (!verdict.reason.empty() && verdict.verdict != VerdictKind::kNoopDisabled) {
    remarks.push_back(printable(verdict.reason));
  }
  return join(remarks, "  ");
}

void print(Output& out, std::span<const Verdict> verdicts) {
  const Secrets secrets = out.secrets();
  std::size_t width = 0;
  for (const Verdict& verdict : verdicts) width = std::max(width, display_width(printable(verdict.task)));
  for (const Verdict& verdict : verdicts) {
    if (out.json()) {
      out.line(secrets.mask_json(json::encode(verdict, json::Empty::kOmit)));
      continue;
    }
    const std::string task = printable(verdict.task);
    const std::string name =
        out.paint(colour_of(verdict.verdict), fmt::format("{:14}", name_of(verdict.verdict)));
    out.line(secrets.mask(trim(fmt::format(
        "{}  {}{}  {}", name, task, std::string(width - display_width(task), ' '), remarks_of(verdict)))));
  }
  out.flush();
}

void note_if_off(Output& out, const std::string& enable_file) {
  if (const auto why = why_sending_is_off(enable_file)) {
    out.note(fmt::format("Sending is off: {}.", *why));
    out.note("Turn it on with: " + enable_command(enable_file));
  }
}

// What to type after a verdict that holds a wake up. Empty for any other.
std::string next_step(const Verdict& verdict, const std::string& program) {
  const std::string task = inert_word(verdict.task);
  switch (verdict.verdict) {
    case VerdictKind::kSealedKeyMissing:
    case VerdictKind::kSelfCollectorForbidden:
      return fmt::format("See what to mend: {} doctor", program);
    case VerdictKind::kWakeFailed:
      return fmt::format("Once the sender is mended, skip the wait with: {} wake {}", program, task);
    case VerdictKind::kWakeUncertain:
      return fmt::format("If the collector did not get it, send it again: {} wake {}", program, task);
    case VerdictKind::kQuarantine:
    case VerdictKind::kPendingOwnerProof:
      return fmt::format("See what holds it up: {} why {}", program, task);
    default:
      return {};
  }
}

void note_nothing_due(Output& out, std::optional<Time> next) {
  out.note(next ? fmt::format("No wake is due before {}.", format_local_time(*next)) : "No wake is due.");
}

// The runner's output. A write that fails must not strand a claimed wake, so it asks the runner to stop, and
// is thrown afterwards.
class PassPrinter {
 public:
  PassPrinter(Invocation& call, std::string enable_file, std::stop_source stop)
      : out_(call.out()),
        program_(call.program()),
        enable_file_(std::move(enable_file)),
        stop_(std::move(stop)) {}

  void verdicts(std::span<const Verdict> verdicts) {
    gave_verdicts_ = true;
    guarded([&] { print(out_, verdicts); });
    for (const Verdict& verdict : verdicts) {
      const std::string next = next_step(verdict, program_);
      if (!next.empty() && advised_.insert(verdict.verdict).second) guarded([&] { out_.note(next); });
    }
    if (verdicts.front().verdict == VerdictKind::kWakeSent) advised_.clear();
    if (verdicts.front().verdict == VerdictKind::kWakeBuilt) explained_ = false;
    if (verdicts.front().verdict == VerdictKind::kNoopDisabled) explain_if_off();
  }
  void explain_if_off() {
    if (explained_ || !why_sending_is_off(enable_file_)) return;
    explained_ = true;
    guarded([&] { note_if_off(out_, enable_file_); });
  }
  void complaint(std::string_view text) {
    guarded([&] { out_.note("The sender said: " + in_quotes(text, 500)); });
  }
  void warning(const Error& error) {
    guarded([&] { out_.warn(error); });
  }
  void trouble(const Error& error) { warning(Error(error.code(), error.what(), "The runner keeps trying.")); }

  bool gave_verdicts() const { return gave_verdicts_; }
  void throw_if_failed() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void guarded(const std::function<void()>& write) {
    try {
      if (!failure_) write();
    } catch (const std::exception&) {
      failure_ = std::current_exception();
      stop_.request_stop();
    }
  }

  Output& out_;
  std::string program_;
  std::string enable_file_;
  std::stop_source stop_;
  std::exception_ptr failure_;
  std::set<VerdictKind> advised_;  // Since the last wake that went out.
  bool gave_verdicts_ = false;
  bool explained_ = false;  // Since the last wake.
};

Exit dry_run(Invocation& call, const PickupSettings& settings) {
  const SystemClock clock;
  const auto feed = marker_feed_of(
      call, clock, [&](std::span<const Verdict> verdicts) { print(call.out(), verdicts); },
      [&](const Error& error) { call.out().warn(error); });
  if (feed) feed->read({});
  DueWakes plan = store_exists(call.store())
                      ? ask(call.owner(IfMissing::kRefuse), kDueWakesRoute, settings.policy)
                      : DueWakes{};
  if (feed) plan = feed->forecast().amend(std::move(plan), settings.policy);
  const std::vector<Verdict> verdicts = preview(plan, settings.policy);
  print(call.out(), verdicts);
  if (verdicts.empty()) note_nothing_due(call.out(), plan.next);
  note_if_off(call.out(), settings.enable_file);
  if (const auto fault = read_keys(call.store(), uses_cokacdir(call)).fault) {
    call.out().note(fmt::format("The key cannot be used: {}. See what to mend: {} doctor", fault->reason,
                                call.program()));
  }
  return feed && feed->is_troubled() ? Exit::kNegative : Exit::kOk;
}

Exit run(Invocation& call) {
  const PickupSettings settings = pickup_settings_of(call);
  const bool once = call.is_on("once");
  if (call.is_on("dry-run")) return dry_run(call, settings);

  ServiceNotifier notifier;
  const StopSignals signals;
  const std::stop_token stop = signals.source().get_token();
  PassPrinter printer(call, settings.enable_file, signals.source());
  const SystemClock clock;
  const std::unique_ptr<Sender> sender =
      sender_of(call, settings, clock, [&](std::string_view text) { printer.complaint(text); });
  const auto feed = marker_feed_of(
      call, clock, [&](std::span<const Verdict> verdicts) { printer.verdicts(verdicts); },
      [&](const Error& error) { printer.warning(error); });
  RunnerMonitor monitor(settings, *sender, once, clock, notifier, stop);
  RemoteWakes wakes(call.owner(IfMissing::kCreate));
  Runner runner(
      wakes, *sender, settings, [&](std::span<const Verdict> verdicts) { printer.verdicts(verdicts); },
      &monitor);

  if (!once) {
    printer.explain_if_off();
    run_continuously(
        runner, call.log(IfMissing::kCreate), clock, stop,
        [&](const Error& error) { printer.trouble(error); }, feed.get());
    printer.throw_if_failed();
    return Exit::kOk;
  }
  if (feed) feed->read(stop);
  const Pass pass = runner.pass(stop);
  if (!printer.gave_verdicts() && !pass.interrupted) note_nothing_due(call.out(), pass.next);
  printer.explain_if_off();
  printer.throw_if_failed();
  const bool lacks_key = pass.blocked && pass.blocked != VerdictKind::kNoopDisabled;
  const bool lacks_folder = feed && feed->is_troubled();
  return pass.unsent > 0 || lacks_key || lacks_folder || pass.interrupted ? Exit::kNegative : Exit::kOk;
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
        "Sending is off until the first line of the enable file is `enabled`. Without --once it runs until "
        "SIGTERM, SIGINT or `donelog stop`.",
    .flags =
        {
            setting("once", "", "Make one pass over what is due, and exit 1 if a send did not succeed"),
            setting("dry-run", "", "Show what one pass would send if sending were on, and change nothing"),
            setting("enable-file", "FILE", "The switch for sending, in place of pickup.enabled in the store"),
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
            setting("watch", "DIR", "Read the marker files and results in this folder before each pass"),
            kLedgerFlag,
            kProcessedFlag,
            kSuffixFlag,
            kSettleFlag,
            setting("proof", "CMD",
                    "A shell command that judges a result with a collector envelope, on its stdin"),
        },
    .trailing = "The sender",
    .json = "`verdict`, and `task`, `wake`, `file`, `reason`, `reminder` and `dry_run` where they apply.",
    .examples = {{"See what is owed", "donelog pickup --dry-run"},
                 {"Send it, to a file", "donelog pickup --once -- tee -a wakes.jsonl"},
                 {"Keep sending as tasks end", "donelog pickup -- ./wake-collector.sh"},
                 {"The same through cokacdir, with the key that donelog.conf names",
                  "donelog pickup --cokacdir 123456789"}},
    .run = run};
const Registration registration(kCommand);

}  // namespace
}  // namespace donelog::cli
