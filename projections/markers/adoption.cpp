#include "projections/markers/adoption.h"

#include <algorithm>
#include <map>

#include "projections/markers/ledger.h"

namespace donelog {
namespace {

void count(std::span<const Taken> batch, Adoption& adoption) {
  std::map<std::string_view, Pickup> tasks;
  for (const Taken& taken : batch) {
    const bool is_answered = taken.fate == FileFate::kAnswered;
    const FileOutcome outcome = taken.answer.outcome;
    // A pending file is one that a watcher has read: history is never pending.
    if (is_answered && outcome != FileOutcome::kSeen && outcome != FileOutcome::kPending) ++adoption.added;
    if (taken.fate == FileFate::kSkipped || taken.entry.meaning.role == FileRole::kLedgerRow) continue;
    if (is_answered) tasks[taken.entry.task()] = taken.answer.pickup;
    if (!is_answered || taken.report.state == TaskState::kUnknown)
      adoption.unknown.push_back(taken.entry.name);
  }
  adoption.tasks += tasks.size();
  for (const auto& [task, pickup] : tasks) {
    if (is_open(pickup)) adoption.unhandled.emplace_back(task);
  }
}

}  // namespace

Adoption adopt_folder(Intake intake) {
  intake.settings.adopt_before = Time::max();
  Listing entries;
  Adoption adoption{.warning = LedgerReader().read(intake.folder.ledger, entries)};
  intake.folder.list([&](Entry entry) { entries.push_back(std::move(entry)); });

  intake.take(std::move(entries), [&](std::span<const Taken> batch) { count(batch, adoption); });
  std::ranges::sort(adoption.unhandled);
  std::ranges::sort(adoption.unknown);
  return adoption;
}

}  // namespace donelog
