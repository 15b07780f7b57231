#include "projections/tasks/views/audit/wake_counter.h"

#include "projections/tasks/model/fact.h"

namespace donelog {

WakeCounter::ByOutcome WakeCounter::read() {
  const std::lock_guard lock(mutex_);
  const Query query{
      .filter = {.types = {"task.wake_sent", "task.wake_failed", "task.wake_uncertain",
                           "task.escalation_sent", "task.escalation_failed", "task.escalation_uncertain"}},
      .from = seen_ + 1,
      .archive = ArchiveUse::kNone};
  const Position through = for_each_record(log_, query, [&](const Record& record) {
    const auto fact = to_fact(record);
    seen_ = record.position();
    const auto* moved = fact ? std::get_if<Moved>(&fact->change) : nullptr;
    // A restore casts doubt on endings, and names no wake.
    if (moved == nullptr || moved->wake.empty()) return;
    const Outcome outcome = outcome_of(moved->step).value();
    auto attempt = std::tuple(moved->wake, outcome, fact->time);
    if (attempt != last_) ++counts_.at(static_cast<std::size_t>(outcome));
    last_ = std::move(attempt);
  });
  seen_ = std::max(seen_, through);
  return counts_;
}

}  // namespace donelog
