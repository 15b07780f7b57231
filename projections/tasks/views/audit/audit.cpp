#include "projections/tasks/views/audit/audit.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "projections/fleet/membership/fleet_fact.h"
#include "projections/tasks/views/audit/trails.h"
#include "projections/tasks/views/audit/window.h"

namespace donelog {
namespace {

using ExceptionSink = std::function<void(AuditException)>;

void count_ending(const Trail& trail, AuditReport& report) {
  if (trail.occasion != Occasion::kEnding) {
    AlertCounts& alerts = report.alerts;
    if (trail.occasion != Occasion::kAlert) {
      ++(trail.occasion == Occasion::kQuarantine ? alerts.quarantined : alerts.reopened);
    } else if (trail.alert == Alert::kOverdue) {
      ++alerts.overdue;
    } else if (is_of_waiting_agent(trail.alert)) {
      ++alerts.waiting;
    } else {
      ++(trail.alert == Alert::kIdle ? alerts.idle : alerts.not_started);
    }
    return;
  }
  EndingCounts& counts = report.endings;
  ++counts.total;
  if (trail.is_history) ++counts.adopted;
  if (trail.state == TaskState::kDone) ++counts.done;
  if (trail.state == TaskState::kFailed) ++counts.failed;
  if (trail.state == TaskState::kBlocked) ++counts.blocked;
  if (trail.state == TaskState::kEscalated) ++counts.escalated;
  if (trail.state == TaskState::kDied) ++counts.died;
  if (trail.state == TaskState::kUnknown) ++counts.unknown;
  if (trail.state == TaskState::kCancelled) ++counts.cancelled;
  if (trail.callback_context != CallbackContext::kUnresolved) report.has_schedules = true;
}

void count_try(const WakeTry& wake_try, WakeCounts& counts) {
  ++(wake_try.was_retried ? counts.retries : counts.total);
  if (wake_try.was_retried) return;
  if (wake_try.reminder) ++counts.reminders;
  if (wake_try.escalation) ++counts.escalations;
  if (!wake_try.outcome) ++counts.in_flight;
  if (wake_try.outcome == Outcome::kSent) ++counts.sent;
  if (wake_try.outcome == Outcome::kFailed) ++counts.failed;
  if (wake_try.outcome == Outcome::kUncertain) ++counts.uncertain;
}

std::optional<Time> first_sent(const Trail& trail) {
  const auto sent = std::ranges::find_if(
      trail.tries, [](const Trail::OnTry& ride) { return ride.on->outcome == Outcome::kSent; });
  return sent == trail.tries.end() ? std::nullopt : std::optional(sent->on->time);
}

std::optional<Time> acknowledgement(const Trail& trail) {
  return trail.pickup == Pickup::kAcked ? std::optional(trail.acknowledged) : std::nullopt;
}

std::optional<Delay> delay_until(const Trails& trails, std::optional<Time> (*reached)(const Trail&)) {
  std::vector<std::uint64_t> millis;
  Delay delay;
  for (const Trail* trail : trails.endings()) {
    const auto time = reached(*trail);
    if (!time || trail->is_history || trail->occasion != Occasion::kEnding) continue;
    // The clock may have stepped back in between.
    millis.push_back(static_cast<std::uint64_t>(std::max(*time - trail->time, Duration{}) / 1ms));
    if (millis.size() == 1 || millis.back() > delay.worst_ms)
      delay = {.worst_ms = millis.back(), .worst_task = trail->task, .worst_position = trail->position};
  }
  if (millis.empty()) return std::nullopt;
  const auto percentile = [&](std::size_t percent) {
    const auto ranked = millis.begin() + static_cast<std::ptrdiff_t>((millis.size() * percent - 1) / 100);
    std::ranges::nth_element(millis, ranked);
    return *ranked;
  };
  delay.endings = millis.size();
  delay.median_ms = percentile(50);
  delay.p99_ms = percentile(99);
  return delay;
}

bool shows(const Trail& trail, ExceptionKind kind) {
  const auto wakes = [&] {
    return std::ranges::count_if(trail.tries, &WakeTry::may_have_gone_out, &Trail::OnTry::on);
  };
  switch (kind) {
    case ExceptionKind::kNeverWoken:
      return trail.wants_wake && !trail.is_doubted && wakes() == 0;
    case ExceptionKind::kWokenAgain:
      return wakes() > 1;
    case ExceptionKind::kUncertain:
      return trail.is_doubted || trail.pickup == Pickup::kUncertain ||
             std::ranges::any_of(trail.tries, [](const Trail::OnTry& ride) {
               return ride.on->outcome == Outcome::kUncertain;
             });
    case ExceptionKind::kUnacknowledged:
      return is_open(trail.pickup) && trail.occasion != Occasion::kQuarantine;
    case ExceptionKind::kQuarantined:
      return trail.occasion == Occasion::kQuarantine;
    case ExceptionKind::kUnresolvedContext:
      return trail.occasion == Occasion::kEnding && trail.callback_context == CallbackContext::kUnresolved;
    case ExceptionKind::kDoubleHandling:
      break;
  }
  return false;
}

AuditException exception_for(const Trails& trails, const MachineNames& machines, const Trail& trail,
                             ExceptionKind kind) {
  AuditException exception{kind,
                           trail.task,
                           trail.position,
                           is_open(trail.pickup),
                           time_to_print(trail.time, trail.committed),
                           trail.state,
                           trail.pickup};
  for (const auto& [on, why] : trail.tries) {
    if (on->may_have_gone_out())
      exception.wakes.push_back(
          {on->wake, on->position, *on->outcome, why, machines.of(std::string(source_of(*on->writer)))});
  }
  exception.file = trails.quarantined_file(trail);
  exception.alert = trail.alert;
  return exception;
}

ExceptionCount list_kind(const Trails& trails, const MachineNames& machines, ExceptionKind kind,
                         std::uint64_t limit, const ExceptionSink& list) {
  ExceptionCount count{kind};
  const auto is_listed = [&](bool open) {
    ++(open ? count.open : count.closed);
    return count.open + count.closed <= limit;
  };
  if (kind == ExceptionKind::kDoubleHandling) {
    // The file says that the ending was handled, so nothing is left to acknowledge.
    for (const SecondHandling& second : trails.second_handlings()) {
      if (is_listed(false))
        list({.kind = kind,
              .task = second.task,
              .position = second.position,
              .time = second.committed,
              .file = *second.file});
    }
    return count;
  }
  for (const bool open : {true, false}) {
    for (const Trail* trail : trails.endings()) {
      if (is_open(trail->pickup) == open && shows(*trail, kind) && is_listed(open))
        list(exception_for(trails, machines, *trail, kind));
    }
  }
  return count;
}

}  // namespace

AuditReport audit(Log& log, const AuditQuery& query, const ExceptionSink& list, const Progress& progress) {
  const Window window = window_of(log, query);
  AuditReport report{window.first, window.last};
  Trails trails;
  const MachineNames machines(log);
  replay(
      log, window, query.team,
      [&](const Fact& fact, Time recorded) {
        trails.add(fact, recorded);
        ++report.task_events;
      },
      progress);

  for (const Trail* trail : trails.endings()) count_ending(*trail, report);
  for (const WakeTry& wake_try : trails.tries()) count_try(wake_try, report.wakes);
  report.delay_to_wake = delay_until(trails, first_sent);
  report.delay_to_ack = delay_until(trails, acknowledgement);
  for (std::size_t kind = 0; kind < names_of(ExceptionKind{}).size(); ++kind) {
    const ExceptionCount count =
        list_kind(trails, machines, static_cast<ExceptionKind>(kind), query.limit.value_or(UINT64_MAX), list);
    report.exception_counts.push_back(count);
    report.open += count.open;
  }
  return report;
}

}  // namespace donelog
