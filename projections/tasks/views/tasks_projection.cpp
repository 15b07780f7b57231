// What each fact does to the `tasks` projection.

#include <algorithm>
#include <map>
#include <utility>

#include "projections/fleet/membership/fleet_state.h"
#include "projections/tasks/views/task_keys.h"

namespace donelog {
namespace {

using namespace task_keys;

// What a task adds to the lists and the counts follows from its state, so a change is a difference of two.
using Listings = std::vector<std::string>;  // Sorted keys. The value of each is the task's id.
using Counts = std::map<std::string, std::int64_t>;
using Retries = std::map<std::pair<Queue, std::string>, std::int64_t>;  // By queue and collector.

void list_in_inboxes(const std::vector<EndingGroup>& open, Listings& listings, std::int64_t sign,
                     Counts& counts) {
  std::map<std::string, std::vector<const EndingGroup*>> inboxes;
  for (const EndingGroup& group : open) {
    inboxes[std::string(kInbox)].push_back(&group);
    if (!group.team.empty()) inboxes[inbox_of(group.team)].push_back(&group);
  }
  for (const auto& [inbox, groups] : inboxes) {
    const InboxPlace place = place_of(groups);
    listings.push_back(key(inbox, place.key()));
    counts[key(inbox, kSections.at(place.section))] += sign;
    for (const EndingGroup* group : groups)
      counts[key(inbox, name_of(group->pickup))] += sign * static_cast<std::int64_t>(group->count);
  }
}

// It adds the task to `counts`, or with a `sign` of -1 takes it out.
Listings listings_of(const Task& task, std::int64_t sign, Counts& counts) {
  const std::vector<EndingGroup> open = task.open_groups();
  Listings keys = queue_keys(open);
  for (const Run& run : task.runs) {
    if (watched_attempt_of(task, run)) keys.push_back(key(kWatched, run.ref.source) + '/' + task.id);
    if (run.fan_out.empty()) continue;
    keys.push_back(named(kMembers, run.fan_out) + task.id);
    if (run.attempt == task.attempt() && task.is_live(run))
      keys.push_back(named(kUnended, run.fan_out) + task.id);
  }
  list_in_inboxes(open, keys, sign, counts);
  if (std::ranges::any_of(open, is_retry, &EndingGroup::queue)) counts[std::string(kFailed)] += sign;
  std::ranges::sort(keys);
  return keys;
}

Retries retries_of(const Task& task) {
  Retries retries;
  for (const EndingGroup& group : task.open_groups()) {
    if (is_retry(group.queue)) retries[{group.queue, group.collector}] = 1;
    for (const auto& [collector, queue] : group.escalations) {
      if (is_retry(queue) && group.pickup != Pickup::kHeld && group.pickup != Pickup::kAdopted)
        retries[{queue, collector}] = 1;
    }
  }
  return retries;
}

// The entries of those of its endings that are not in the backlog.
Listings failed_endings_of(const Task& task) {
  Listings listings;
  for (const Ending& ending : task.endings) {
    if (ending.is_open() && is_retry(queue_of(ending.debt)))
      listings.push_back(key_of_failed(ending.debt.pickup, ending.position));
  }
  std::ranges::sort(listings);
  return listings;
}

void relist(const Listings& before, const Listings& after, const std::string& task, State& state) {
  for (const std::string& listing : before) {
    if (!std::ranges::binary_search(after, listing)) state.erase(listing);
  }
  for (const std::string& listing : after) {
    if (!std::ranges::binary_search(before, listing)) state.put(listing, task);
  }
}

void apply_note(const TaskNote& note, State& state) {
  auto [task, prefix] = find_task(state, note.task);
  if (!task.exists() || !note.reading.empty()) return;
  if (note.ending) {
    take_from_backlog(state, task, {.change = Moved{.endings = {*note.ending}}});
    if (const auto ending = std::ranges::find(task.endings, *note.ending, &Ending::ref);
        ending != task.endings.end()) {
      ending->contents.clear();
      if (!ending->reason_digest.empty()) ending->reason_digest = kErasedDigest;
      if (ending->text != Position{}) ending->text = note.text.value_or(ending->text);
    }
    move_to_backlog(state, task);
  } else if (!task.is_active()) {
    state.erase(key(std::exchange(prefix, kArchivedTasks), task.id));
  }
  state.put(key(prefix, task.id), encode_task(task));
}

// A task's facts tend to come close together, so it is read, listed and written once for them all.
class ChangedTasks {
 public:
  explicit ChangedTasks(State& state) : state_(state) {}

  // `version` is that of the fact's record.
  void apply(const Fact& fact, Version version) {
    auto& [task, listed, retries] = load(fact.task, version);
    take_from_backlog(state_, task, fact);
    const Listings failed = failed_endings_of(task);
    const Attempt begun = latest_begun(task);
    const bool is_move = std::holds_alternative<Moved>(fact.change);
    if (is_move) note_activity(state_, task, fact, begun);
    task = evolve(std::move(task), fact);
    if (!is_move) note_activity(state_, task, fact, begun);
    relist(failed, failed_endings_of(task), task.id, state_);
    move_to_backlog(state_, task);

    // These are counted at once, since a collector's backoff ends at the fact that takes away its last retry.
    Retries fewer = std::exchange(retries, retries_of(task));
    for (const auto& [queue, count] : retries) fewer[queue] -= count;
    for (const auto& [queue, count] : fewer) {
      if (count != 0) count_retries(state_, queue.first, queue.second, -count);
    }
  }

  void write() {
    for (const auto& [id, changed] : std::exchange(tasks_, {})) {
      relist(changed.listed, listings_of(changed.task, 1, counts_), id, state_);
      state_.put(key(kTasks, id), encode_task(changed.task));
    }
    for (const auto& [name, more] : std::exchange(counts_, {})) {
      if (more == 0) continue;
      const std::int64_t count = static_cast<std::int64_t>(count_of(state_, name)) + more;
      count == 0 ? state_.erase(key(kCounts, name)) : state_.put(key(kCounts, name), std::to_string(count));
    }
  }

 private:
  struct Changed {
    Task task;
    Listings listed;  // As it is stored.
    Retries retries;
  };

  Changed& load(const std::string& id, Version version) {
    const auto [entry, is_new] = tasks_.try_emplace(id);
    Changed& changed = entry->second;
    if (is_new) changed.task.id = id;
    // Nothing is known of a task before its stream's first record, and the store is slow to say so.
    if (!is_new || version == Version{1}) return changed;
    auto [task, prefix] = find_task(state_, id);
    if (prefix == kArchivedTasks) state_.erase(key(prefix, id));
    changed.listed = listings_of(task, -1, counts_);
    changed.retries = retries_of(task);
    changed.task = std::move(task);
    return changed;
  }

  State& state_;
  std::map<std::string, Changed> tasks_;
  Counts counts_;  // By how much each has changed.
};

bool gives_schedule(const Fact& fact) {
  if (const auto* started = std::get_if<Started>(&fact.change)) return !started->schedule_id.empty();
  const auto* result = std::get_if<ResultWritten>(&fact.change);
  return result != nullptr && result->callback_context != CallbackContext::kUnresolved;
}

}  // namespace

bool TasksProjection::apply_together(std::span<const Record> records, State& state) {
  ChangedTasks changed(state);
  for (const Record& record : records) {
    const auto fact = to_fact(record);
    if (!fact) {
      changed.write();
      if (const auto of_fleet = to_fleet_fact(record)) apply_to_fleet(*of_fleet, record.position(), state);
      for (const TaskNote& note : notes_in(record)) apply_note(note, state);
      continue;
    }
    changed.apply(*fact, record.version());
    const auto* moved = std::get_if<Moved>(&fact->change);
    if (moved != nullptr && is_of_a_try(*moved)) apply_to_wake(*fact, *moved, state);
    if (gives_schedule(*fact) && !state.get(kHasSchedules)) state.put(kHasSchedules, {});
  }
  changed.write();
  return true;
}

}  // namespace donelog
