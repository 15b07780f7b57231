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
  if (wake.escalation) verdict.escalation = true;
  if (wake.collector != kDefaultCollector) verdict.collector = wake.collector;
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

Verdict past_the_cap(const DueWakes& plan, const WakePolicy& policy) {
  Verdict capped{.verdict = VerdictKind::kNoopNotReady,
                 .reason = fmt::format("past the cap of {} an hour", counted(policy.wakes_per_hour, "wake"))};
  if (plan.next) capped.reason += ", until " + format_local_time(*plan.next);
  return capped;
}

HeldTasks held_by(const Verdict& verdict, const std::vector<TaskId>& tasks) {
  HoldCause cause = HoldCause::kCapped;
  if (verdict.verdict == VerdictKind::kNoopDisabled) cause = HoldCause::kSendingOff;
  if (verdict.verdict == VerdictKind::kSealedKeyMissing) cause = HoldCause::kKeyMissing;
  if (verdict.verdict == VerdictKind::kSelfCollectorForbidden) cause = HoldCause::kKeyRefused;
  if (verdict.verdict == VerdictKind::kNoopBusy) cause = HoldCause::kBusy;
  return {cause, verdict.reason, tasks};
}

// Adds a verdict for each task that is due, but is in none of the due wakes.
void add_passed_over(std::vector<Verdict>& verdicts, const DueWakes& plan, const WakePolicy& policy,
                     const std::optional<Verdict>& blocked) {
  add_for_tasks(verdicts, {.tasks = plan.capped, .collector = policy.collector},
                blocked.value_or(past_the_cap(plan, policy)));
  for (const HeldTasks& held : plan.held) {
    add_for_tasks(verdicts, {.tasks = held.tasks, .collector = policy.collector},
                  {.verdict = VerdictKind::kNoopNotReady, .reason = held.detail});
  }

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

std::string pickup_lock_of(const std::string& store, std::string_view collector) {
  return collector == kDefaultCollector ? store + "/pickup.lock"
                                        : fmt::format("{}/pickup.{}.lock", store, collector);
}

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
  const std::string path = pickup_lock_of(settings_.store, settings_.policy.collector);
  for (Duration pause = 1ms; !stop.stop_requested(); pause = std::min<Duration>(2 * pause, 100ms)) {
    expect(pause);
    make_private_directory(settings_.store);
    if (auto lock = FileLock::try_acquire(path); lock && lock->is_at(path)) return lock;
    std::this_thread::sleep_for(pause);
  }
  return std::nullopt;
}

// Reads `keys` afresh, unless sending is off.
std::optional<Verdict> Runner::blocker(Keys& keys, bool escalation) const {
  if (auto why = why_sending_is_off(settings_.enable_file)) {
    return Verdict{.verdict = VerdictKind::kNoopDisabled, .reason = std::move(*why)};
  }
  keys = read_keys(settings_.store, sender_.needs_key());
  // A missing key is just what someone else should hear of.
  if (!keys.fault || (escalation && !sender_.needs_key())) {
    if (!sender_.is_busy()) return std::nullopt;
    return Verdict{.verdict = VerdictKind::kNoopBusy, .reason = "the collector is at work"};
  }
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
  if (settle_orphans(plan, persist)) plan = wakes_.due(settings_.policy);

  Pass pass;
  std::vector<Verdict> passed_over;
  std::vector<HeldTasks> held;
  std::optional<Verdict> blocked;
  Keys keys;
  WakePolicy rest = settings_.policy;  // Its `max` is what is left of this pass's.
  for (std::size_t next = 0; next < plan.due.size() && !pass.interrupted;) {
    const Wake& due = plan.due[next++];
    if (stop.stop_requested()) {
      pass.interrupted = true;
    } else if (blocked = blocker(keys, due.escalation); blocked) {
      add_for_tasks(passed_over, due, *blocked);
      held.push_back(held_by(*blocked, due.tasks));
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
    held.push_back(held_by(blocked.value_or(past_the_cap(plan, settings_.policy)), plan.capped));
  }
  held.insert(held.end(), plan.held.begin(), plan.held.end());
  record_holds(std::move(held));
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

// The runner that began a wake held its collector's lock. Whoever holds that now knows that the runner is
// gone.
bool Runner::settle_orphans(const DueWakes& plan, const Persistence& persist) {
  const Sent unknown{.outcome = Outcome::kUncertain,
                     .detail = "its runner ended before it recorded an outcome"};
  const WakePolicy& policy = settings_.policy;
  bool has_settled = false;
  for (const Wake& wake : plan.in_flight) {
    if (wake.collector == policy.collector) {
      record(wake, settle(wake, unknown, read_keys(settings_.store, sender_.needs_key())), persist);
    } else {
      // A collector that has left the settings has no runner to do this.
      if (policy.collector != kDefaultCollector ||
          std::ranges::count(policy.collectors, wake.collector, &Collector::name) > 0)
        continue;
      const auto lock = FileLock::try_acquire(pickup_lock_of(settings_.store, wake.collector));
      if (!lock || std::ranges::count(wakes_.due(policy).in_flight, wake.id, &Wake::id) == 0) continue;
      record(wake, unknown, persist);
    }
    has_settled = true;
  }
  return has_settled;
}

void Runner::record_holds(std::vector<HeldTasks> held) {
  if (held.empty()) return;
  try {
    wakes_.hold({.held = std::move(held)});
  } catch (const Error& error) {
    if (error.code() != Code::kUnavailable) throw;  // The next pass tries again.
  }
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
  const std::string prompt =
      render_prompt(wake, settings_.store, sender_.prompt_limit(), settings_.prompts_have_output);
  const Sent sent = settle(wake, sender_.send(wake, prompt, keys), keys);
  record(wake, sent, persist);
  ++(sent.outcome == Outcome::kSent ? pass.sent : pass.unsent);
  return sent.outcome == Outcome::kSent;
}

void Runner::record(const Wake& wake, const Sent& sent, const Persistence& persist) {
  expect();
  WakeReport report = report_of(wake, sent, settings_);
  report.to_person = sender_.reaches_person();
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
