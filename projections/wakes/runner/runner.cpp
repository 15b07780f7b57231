#include "projections/wakes/runner/runner.h"

#include <algorithm>
#include <thread>

#include <fmt/core.h>

#include "engine/base/file.h"
#include "engine/base/text.h"
#include "projections/secrets/masking.h"
#include "projections/tasks/model/wake_pacing.h"
#include "projections/wakes/runner/enable_file.h"
#include "projections/wakes/senders/prompt.h"

namespace donelog {
namespace {

constexpr std::size_t kRequestIdBytes = 16;

// The request keeps its id, so it takes effect once however often it is made.
template <class Write>
auto persistently(const Persistence& persist, const Write& write) {
  while (true) {
    try {
      return write();
    } catch (const Error& error) {
      if (error.code() != Code::kUnavailable || !persist || !persist(error)) throw;
    }
  }
}

WakeReport report_of(const Wake& wake, const Sent& sent, const PickupSettings& settings) {
  WakeReport report{.id = random_hex(kRequestIdBytes),
                    .wake = wake.id,
                    .outcome = sent.outcome,
                    .detail = sent.detail,
                    .receipt = sent.receipt};
  if (sent.outcome != Outcome::kFailed) return report;

  report.parked = wake.failures >= settings.retries;
  Duration delay = report.parked ? kLongestRetryDelay : settings.backoff;
  for (std::uint32_t i = 0; i < wake.failures && delay < kLongestRetryDelay; ++i) delay *= 2;
  report.retry_in = std::min(delay, kLongestRetryDelay);
  return report;
}

// Adds `verdict` for each of the wake's tasks.
void add_for_tasks(std::vector<Verdict>& verdicts, const Wake& wake, Verdict verdict) {
  verdict.wake = wake.id;
  if (wake.reminder) verdict.reminder = true;
  for (const std::string& task : wake.tasks) {
    verdict.task = task;
    verdicts.push_back(verdict);
  }
}

std::vector<Verdict> for_tasks(const Wake& wake, Verdict verdict) {
  std::vector<Verdict> verdicts;
  add_for_tasks(verdicts, wake, std::move(verdict));
  return verdicts;
}

Verdict verdict_of(const WakeReport& report) {
  if (report.outcome == Outcome::kSent) return {.verdict = VerdictKind::kWakeSent, .reason = report.detail};
  if (report.outcome == Outcome::kUncertain) {
    return {.verdict = VerdictKind::kWakeUncertain, .reason = report.detail};
  }
  return {.verdict = VerdictKind::kWakeFailed,
          .reason = fmt::format("{}; {}next try in {}", report.detail, report.parked ? "parked, " : "",
                                format_duration(report.retry_in))};
}

// Adds a verdict for each task that is due, but is in none of the due wakes.
void add_passed_over(std::vector<Verdict>& verdicts, const DueWakes& plan, const WakePolicy& policy,
                     const std::optional<Verdict>& blocked) {
  Verdict capped{.verdict = VerdictKind::kNoopNotReady,
                 .reason = fmt::format("past the cap of {} an hour", counted(policy.wakes_per_hour, "wake"))};
  if (plan.next) capped.reason += ", until " + format_local_time(*plan.next);
  if (blocked) capped = *blocked;
  add_for_tasks(verdicts, {.tasks = plan.capped}, capped);

  for (const auto& [task, awaits] : plan.withheld) {
    verdicts.push_back({.verdict = awaits ? VerdictKind::kNoopNotReady : VerdictKind::kNoopNotSender,
                        .task = task,
                        .reason = awaits ? *awaits + " may have sent its wake, and more of its log is awaited"
                                         : plan.role->text});
  }
  if (plan.executor_is_due) {
    verdicts.push_back({.verdict = VerdictKind::kSelfCollectorForbidden,
                        .task = policy.executor,
                        .reason = "an executor cannot wake the collector for its own task"});
  }
}

}  // namespace

Runner::Runner(Wakes& wakes, Sender& sender, PickupSettings settings, VerdictSink sink, Monitor* monitor)
    : wakes_(wakes),
      sender_(sender),
      settings_(std::move(settings)),
      sink_(std::move(sink)),
      monitor_(monitor) {}

void Runner::expect(Duration allowance) const {
  if (monitor_ != nullptr) monitor_->expect(allowance);
}

// Nothing can interrupt a blocking flock, so this polls. Returns nothing on `stop`.
std::optional<FileLock> Runner::take_lock(const std::stop_token& stop) const {
  const std::string path = settings_.store + "/pickup.lock";
  for (Duration pause = 1ms; !stop.stop_requested(); pause = std::min<Duration>(2 * pause, 100ms)) {
    expect(pause);
    make_private_directory(settings_.store);
    if (auto lock = FileLock::try_acquire(path); lock && lock->is_at(path)) return lock;
    std::this_thread::sleep_for(pause);
  }
  return std::nullopt;
}

// Reads `keys` afresh, unless sending is off.
std::optional<Verdict> Runner::blocker(Keys& keys) const {
  if (auto why = why_sending_is_off(settings_.enable_file)) {
    return Verdict{.verdict = VerdictKind::kNoopDisabled, .reason = std::move(*why)};
  }
  keys = read_keys(settings_.store, sender_.needs_key());
  if (!keys.fault) return std::nullopt;
  return Verdict{.verdict = keys.fault->is_an_executors ? VerdictKind::kSelfCollectorForbidden
                                                        : VerdictKind::kSealedKeyMissing,
                 .reason = keys.fault->reason};
}

std::optional<VerdictKind> Runner::blocker() const {
  Keys keys;
  const std::optional<Verdict> verdict = blocker(keys);
  return verdict ? std::optional(verdict->verdict) : std::nullopt;
}

Pass Runner::pass(const std::stop_token& stop, const Persistence& persist) {
  const std::optional<FileLock> lock = take_lock(stop);
  if (!lock) return {.interrupted = true};

  DueWakes plan = wakes_.due(settings_.policy);
  if (!plan.in_flight.empty()) {
    for (const Wake& wake : plan.in_flight) settle_orphan(wake, persist);
    plan = wakes_.due(settings_.policy);
  }

  Pass pass;
  std::vector<Verdict> passed_over;
  std::optional<Verdict> blocked;
  Keys keys;
  WakePolicy rest = settings_.policy;  // Its `max` is what is left of this pass's.
  for (std::size_t next = 0; next < plan.due.size() && !pass.interrupted;) {
    const Wake& due = plan.due[next++];
    if (stop.stop_requested()) {
      pass.interrupted = true;
    } else if (blocked = blocker(keys); blocked) {
      add_for_tasks(passed_over, due, *blocked);
      pass.blocked = blocked->verdict;
    } else {
      rest.max -= std::min(rest.max, static_cast<std::uint32_t>(due.tasks.size()));
      if (!deliver(due, keys, persist, pass) || !plan.backed_off || rest.max < rest.batch) continue;
      // The sender works, so the wakes that had failed are due, and may share wakes with the rest. What does
      // not fill a wake of this pass waits for the next.
      rest.max -= rest.max % rest.batch;
      plan = wakes_.due(rest);
      next = 0;
    }
  }
  pass.head = plan.head;
  pass.next = plan.next;
  if (plan.role && plan.role->standing != Standing::kSender) pass.standby = plan.role->text;
  if (pass.interrupted) return pass;
  if (!plan.capped.empty()) {
    if (plan.due.empty()) blocked = blocker(keys);
    if (blocked) pass.blocked = blocked->verdict;
    pass.capped_until = plan.next;
  }
  add_passed_over(passed_over, plan, settings_.policy, blocked);
  tell_passed_over(std::move(passed_over));
  if (monitor_ != nullptr) monitor_->passed(pass);
  return pass;
}

// Turns an uncertain outcome into a sent one, if the sender can prove it.
Sent Runner::settle(const Wake& wake, Sent sent, const Keys& keys) {
  if (sent.outcome != Outcome::kUncertain || keys.fault) return sent;
  expect(settings_.timeout);
  std::optional<Sent> found = sender_.find(wake.id, keys);
  if (!found) return sent;
  found->detail = fmt::format("{}, but {}", sent.detail, found->detail);
  return *found;
}

// The runner that began this wake held the pickup lock. We hold it now, so that runner is gone.
void Runner::settle_orphan(const Wake& wake, const Persistence& persist) {
  const Sent unknown{.outcome = Outcome::kUncertain,
                     .detail = "its runner ended before it recorded an outcome"};
  record(wake, settle(wake, unknown, read_keys(settings_.store, sender_.needs_key())), persist);
}

bool Runner::deliver(const Wake& due, const Keys& keys, const Persistence& persist, Pass& pass) {
  expect();
  const BeginWake request{.id = random_hex(kRequestIdBytes), .wake = due, .policy = settings_.policy};
  Wake wake = persistently(persist, [&] { return wakes_.begin(request); });
  // Acknowledged, handed over or backed off since the pass was planned.
  if (wake.tasks.empty()) return false;
  // The log may hold text from before a key was named.
  mask_text(wake.endings, keys.secrets);
  for (WakeEnding& ending : wake.endings) ending.task = keys.secrets.mask(ending.task);

  sink_(for_tasks(wake, {.verdict = VerdictKind::kWakeBuilt}));
  expect(settings_.timeout);
  const std::string prompt = render_prompt(wake, settings_.store, sender_.prompt_limit());
  const Sent sent = settle(wake, sender_.send(wake, prompt, keys), keys);
  record(wake, sent, persist);
  ++(sent.outcome == Outcome::kSent ? pass.sent : pass.unsent);
  return sent.outcome == Outcome::kSent;
}

void Runner::record(const Wake& wake, const Sent& sent, const Persistence& persist) {
  expect();
  const WakeReport report = report_of(wake, sent, settings_);
  try {
    persistently(persist, [&] { wakes_.report(report); });
  } catch (const Error& error) {
    throw Error(error.code(),
                fmt::format("cannot record wake {} as {}: {}", wake.id, name_of(sent.outcome), error.what()),
                "Its endings stay in the inbox, and the next pass will call it uncertain.");
  }
  sink_(for_tasks(wake, verdict_of(report)));
}

void Runner::tell_passed_over(std::vector<Verdict> verdicts) {
  const auto told = std::exchange(passed_over_, {});
  for (const Verdict& verdict : verdicts) passed_over_.emplace(verdict.task, verdict.verdict);
  std::erase_if(verdicts,
                [&](const Verdict& verdict) { return told.contains({verdict.task, verdict.verdict}); });
  if (!verdicts.empty()) sink_(verdicts);
}

std::vector<Verdict> preview(const DueWakes& plan, const WakePolicy& policy) {
  std::vector<Verdict> verdicts;
  for (const Wake& due : plan.due) add_for_tasks(verdicts, due, {.verdict = VerdictKind::kWakeBuilt});
  add_passed_over(verdicts, plan, policy, std::nullopt);
  for (Verdict& verdict : verdicts) verdict.dry_run = true;
  return verdicts;
}

}  // namespace donelog
