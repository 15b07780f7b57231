#include "projections/markers/forecast.h"

#include <algorithm>

namespace donelog {

void Forecast::add(std::span<const Taken> batch) {
  for (const Taken& taken : batch) {
    if (taken.fate != FileFate::kAnswered) continue;
    const auto& [outcome, pickup, state, team] = taken.answer;
    const bool may_call_off = outcome == FileOutcome::kHandled || outcome == FileOutcome::kWakeBuilt ||
                              outcome == FileOutcome::kInLedger || outcome == FileOutcome::kNoWake;
    const bool is_quiet = !is_open(pickup) || pickup == Pickup::kAdopted || pickup == Pickup::kHeld;
    if (outcome == FileOutcome::kOwed) owed_.emplace_back(taken.report.task, team);
    if (may_call_off && is_quiet) called_off_.insert(taken.report.task);
  }
}

DueWakes Forecast::amend(DueWakes plan, const WakePolicy& policy) const {
  const auto is_called_off = [&](const std::string& task) { return called_off_.contains(task); };
  std::erase_if(plan.capped, is_called_off);
  std::erase_if(plan.withheld, [&](const Withheld& withheld) { return is_called_off(withheld.task); });
  std::set<std::string> planned(plan.capped.begin(), plan.capped.end());
  for (const Withheld& withheld : plan.withheld) planned.insert(withheld.task);
  for (Wake& wake : plan.due) {
    std::erase_if(wake.tasks, is_called_off);
    if (wake.round() == Round::kFirst) planned.insert(wake.tasks.begin(), wake.tasks.end());
  }
  std::erase_if(plan.due, [](const Wake& wake) { return wake.tasks.empty(); });

  const auto has_room = [&](const Wake& wake) {
    return wake.id.empty() && wake.round() == Round::kFirst && wake.tasks.size() < policy.batch;
  };
  for (const auto& [task, team] : owed_) {
    if (planned.size() >= policy.max) break;
    if (is_called_off(task) || collector_of(policy.collectors, team) != policy.collector) continue;
    if (task == policy.executor) plan.executor_is_due = true;
    if (task == policy.executor || !planned.insert(task).second) continue;

    if (plan.role && plan.role->standing != Standing::kSender) {
      plan.withheld.push_back({task});
    } else if (const auto wake = std::ranges::find_if(plan.due, has_room); wake != plan.due.end()) {
      wake->tasks.push_back(task);
    } else if (!plan.capped.empty() ||
               (policy.wakes_per_hour > 0 && plan.due.size() >= policy.wakes_per_hour)) {
      plan.capped.push_back(task);
    } else {
      plan.due.push_back({.tasks = {task}, .collector = policy.collector});
    }
  }
  return plan;
}

}  // namespace donelog
