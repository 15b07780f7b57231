#include "projections/markers/forecast.h"

#include <algorithm>

namespace donelog {

void Forecast::add(std::span<const Taken> batch) {
  for (const Taken& taken : batch) {
    if (taken.fate != FileFate::kAnswered) continue;
    const auto [outcome, pickup, state] = taken.answer;
    const bool may_call_off = outcome == FileOutcome::kHandled || outcome == FileOutcome::kWakeBuilt ||
                              outcome == FileOutcome::kInLedger || outcome == FileOutcome::kNoWake;
    const bool is_quiet = !is_open(pickup) || pickup == Pickup::kAdopted || pickup == Pickup::kHeld;
    if (outcome == FileOutcome::kOwed) owed_.push_back(taken.report.task);
    if (may_call_off && is_quiet) called_off_.insert(taken.report.task);
  }
}

Agenda Forecast::amend(Agenda agenda, const WakePolicy& policy) const {
  const auto is_called_off = [&](const std::string& task) { return called_off_.contains(task); };
  std::erase_if(agenda.capped, is_called_off);
  std::erase_if(agenda.withheld, [&](const Withheld& withheld) { return is_called_off(withheld.task); });
  std::set<std::string> planned(agenda.capped.begin(), agenda.capped.end());
  for (const Withheld& withheld : agenda.withheld) planned.insert(withheld.task);
  for (Wake& wake : agenda.due) {
    std::erase_if(wake.tasks, is_called_off);
    if (!wake.reminder) planned.insert(wake.tasks.begin(), wake.tasks.end());
  }
  std::erase_if(agenda.due, [](const Wake& wake) { return wake.tasks.empty(); });

  const auto has_room = [&](const Wake& wake) {
    return wake.id.empty() && !wake.reminder && wake.tasks.size() < policy.batch;
  };
  for (const std::string& task : owed_) {
    if (planned.size() >= policy.max) break;
    if (is_called_off(task)) continue;
    if (task == policy.executor) agenda.executor_is_due = true;
    if (task == policy.executor || !planned.insert(task).second) continue;

    if (agenda.role && agenda.role->standing != Standing::kSender) {
      agenda.withheld.push_back({task});
    } else if (const auto wake = std::ranges::find_if(agenda.due, has_room); wake != agenda.due.end()) {
      wake->tasks.push_back(task);
    } else if (!agenda.capped.empty() ||
               (policy.wakes_per_hour > 0 && agenda.due.size() >= policy.wakes_per_hour)) {
      agenda.capped.push_back(task);
    } else {
      agenda.due.push_back({.tasks = {task}});
    }
  }
  return agenda;
}

}  // namespace donelog
