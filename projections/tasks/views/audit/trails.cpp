#include "projections/tasks/views/audit/trails.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/proof/hash.h"
#include "projections/tasks/model/task.h"

namespace donelog {
namespace {

void add_to_try(Trail& trail, const WakeTry& wake_try) {
  bool is_requeued = std::exchange(trail.is_requeued, false);
  // Nothing went out, so the retry takes the failed try's place.
  if (!trail.tries.empty() && trail.tries.back().on->outcome == Outcome::kFailed) {
    is_requeued = is_requeued || trail.tries.back().why == WakeCause::kRequeued;
    trail.tries.pop_back();
  }
  WakeCause why = WakeCause::kUnexplained;
  if (trail.tries.empty() && !(trail.is_doubted && is_requeued)) {
    why = WakeCause::kFirst;
  } else if (is_requeued) {
    why = WakeCause::kRequeued;
  } else if (wake_try.reminder && !trail.tries.back().on->reminder) {
    why = WakeCause::kReminder;
  }
  trail.tries.push_back({&wake_try, why});
}

// A file that asks for no wake does not say whether it was adopted, and its time may be long past.
bool starts_as_history(const Ended& ended) {
  return ended.pickup == Pickup::kAcked || (ended.file && ended.pickup == Pickup::kHeld);
}

}  // namespace

void Trails::add(const Fact& fact, Time committed) {
  committed_ = committed;
  std::visit([&](const auto& change) { add(fact, change); }, fact.change);
}

std::optional<std::string> Trails::quarantined_file(const Trail& trail) const {
  const auto found = quarantined_files_.find(trail.position);
  return found == quarantined_files_.end() ? std::nullopt : std::optional(found->second);
}

Trails::Key Trails::key_of(const Ref& ref) {
  Key key{};
  std::memcpy(key.data(), sha256({ref.source, "\n", ref.id}).data(), sizeof key);
  return key;
}

// An ending from another store may not have arrived yet, so a place is kept for it.
Trail* Trails::cited(const Ref& ending, const Fact& by) {
  const Key key = key_of(ending);
  if (writer_of(ending) != writer_of(by.ref)) return &trails_[key];
  const auto found = trails_.find(key);
  return found == trails_.end() ? nullptr : &found->second;
}

void Trails::set_pickup(Trail& trail, Pickup pickup, const Fact& fact) {
  if (pickup == Pickup::kAcked)
    trail.acknowledged = trail.pickup == pickup ? std::min(trail.acknowledged, fact.time) : fact.time;
  trail.is_history = trail.is_history || pickup == Pickup::kAdopted;
  Stamp stamp = stamp_of(fact);
  if (trail.writer != nullptr && rank_of(pickup, stamp.term, stamp.clock, stamp.writer) <
                                     rank_of(trail.pickup, trail.term, trail.clock, *trail.writer)) {
    return;
  }
  trail.pickup = pickup;
  trail.term = stamp.term;
  trail.clock = stamp.clock;
  trail.writer = &*writers_.insert(std::move(stamp.writer)).first;
  if (pickup != Pickup::kAcked) trail.wants_wake = debts::kWantingWake.contains(pickup);
}

// A try has an intent for each of its tasks, and the first of them begins it.
const WakeTry& Trails::begin_try(const Fact& fact, const Moved& built) {
  WakeTry*& latest = unsettled_[built.wake + fact.ref.source];
  if (latest != nullptr && !latest->outcome) return *latest;
  if (latest != nullptr) latest->was_retried = latest->outcome == Outcome::kFailed;
  latest = &tries_.emplace_back(
      WakeTry{built.wake, built.reminder, &*writers_.insert(writer_of(fact.ref)).first, built.escalation});
  return *latest;
}

// An outcome may leave out an ending that its wake carried, so it is noted on the try.
void Trails::end_try(const Fact& fact, const Moved& moved) {
  const auto latest = unsettled_.find(moved.wake + fact.ref.source);
  if (latest == unsettled_.end()) return;
  const std::optional<Outcome> outcome = outcome_of(moved.step);
  WakeTry& wake_try = *latest->second;
  if (wake_try.outcome == outcome) return;
  wake_try.outcome = outcome;
  wake_try.position = fact.position;
  wake_try.time = fact.time;
  if (outcome == Outcome::kSent) unsettled_.erase(latest);
}

void Trails::add(const Fact& fact, const Ended& ended) {
  Trail& trail = trails_[key_of(fact.ref)];
  endings_.push_back(&trail);
  trail.task = fact.task;
  trail.position = fact.position;
  trail.time = fact.time;
  trail.committed = committed_;
  trail.state = ended.state;
  trail.occasion = ended.occasion;
  trail.alert = ended.alert;
  trail.callback_context = std::min(trail.callback_context, ended.callback_context);
  trail.is_history = trail.is_history || starts_as_history(ended);
  set_pickup(trail, ended.pickup, fact);
  if (ended.occasion == Occasion::kQuarantine && ended.file) quarantined_files_[fact.position] = *ended.file;
}

void Trails::add(const Fact& fact, const Moved& moved) {
  if (outcome_of(moved.step)) end_try(fact, moved);
  const WakeTry* begun = moved.step == Step::kBuilt ? &begin_try(fact, moved) : nullptr;
  if (moved.escalation) return;  // It is no wake of the endings' own collector.
  for (const Ref& ref : moved.endings) {
    Trail* trail = cited(ref, fact);
    if (trail == nullptr) continue;
    set_pickup(*trail, moved.pickup, fact);
    if (moved.step == Step::kRequeued) trail->is_requeued = true;
    if (moved.step == Step::kUncertain && moved.wake.empty()) trail->is_doubted = true;
    if (begun != nullptr) add_to_try(*trail, *begun);
  }
}

void Trails::add(const Fact& fact, const ResultWritten& result) {
  if (Trail* trail = result.repeats ? cited(*result.repeats, fact) : nullptr)
    trail->callback_context = std::min(trail->callback_context, result.callback_context);
}

void Trails::add(const Fact& fact, const FileRead& file) {
  const bool is_numbered = !file.name.empty() && file.name.back() >= '0' && file.name.back() <= '9';
  if (file.kind != FileKind::kHandled || !is_numbered) return;
  // A file that was touched is read again, but it is the same handling.
  if (const auto [name, is_new] = numbered_files_.insert(file.name); is_new)
    second_handlings_.push_back({fact.task, fact.position, committed_, &*name});
}

}  // namespace donelog
