#include "projections/tasks/views/task_table.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/json/codec.h"
#include "projections/fleet/membership/fleet_state.h"

namespace donelog {

namespace {

constexpr std::string_view kTasks = "task/";
constexpr std::string_view kArchivedTasks = "archived/";
constexpr std::string_view kInbox = "inbox/";
constexpr std::string_view kTeamInboxes = "team-inbox/";
constexpr std::string_view kMembers = "member/";
constexpr std::string_view kUnended = "unended/";
constexpr std::string_view kHasSchedules = "schedules";
constexpr std::string_view kWatched = "watch/";
constexpr std::string_view kCounts = "count/";
constexpr std::string_view kFailed = "failed/";

std::string key(std::string_view prefix, std::string_view rest) {
  return std::string(prefix).append(rest);
}

std::string prefix_of_failed(Pickup pickup) {
  return key(kFailed, name_of(pickup)) + '/';
}

std::string key_of_failed(Pickup pickup, Position position) {
  return fmt::format("{}{:020}", prefix_of_failed(pickup), number(position));
}

// The inbox's sections, in order. Adopted history has its own, so that it can be passed over at no cost.
constexpr std::array<std::string_view, 4> kSections{"0-failed/", "1-adopted-failed/", "2-done/",
                                                    "3-adopted-done/"};

constexpr bool is_adopted(std::size_t section) {
  return section % 2 == 1;
}

InboxPlace place_of(const std::vector<const EndingGroup*>& open) {
  const bool done =
      std::ranges::all_of(open, [](const EndingGroup* g) { return g->state == TaskState::kDone; });
  const bool adopted =
      std::ranges::all_of(open, [](const EndingGroup* g) { return g->pickup == Pickup::kAdopted; });
  return {(done ? 2U : 0U) + (adopted ? 1U : 0U), std::ranges::min(open, {}, &EndingGroup::first)->first};
}

std::uint64_t count_of(const State& state, std::string_view name) {
  return parse_number(state.get(key(kCounts, name)).value_or("")).value_or(0);
}

// What a task adds to the lists and the counts. It follows from its state, so a change is a difference of
// two.
struct Listings {
  std::vector<std::string> keys;  // Sorted. The value of each is the task's id.
  std::map<std::string, std::int64_t> counts;
  std::map<std::pair<Queue, std::string>, std::int64_t> retries;  // By queue and collector.
};

// A team's or a group's name in a key, which no name can break out of.
std::string named(std::string_view prefix, std::string_view name) {
  return key(prefix, json::quote(name)) + '\n';
}

// Each team has an inbox of its own too, so that a selection costs no more than it holds.
std::string inbox_of(std::string_view team) {
  return named(kTeamInboxes, lower_case(team));
}

std::vector<std::string> inboxes_of(std::span<const std::string> teams) {
  std::set<std::string> inboxes;
  for (const std::string& team : teams) inboxes.insert(inbox_of(team));
  return teams.empty() ? std::vector{std::string(kInbox)} : std::vector(inboxes.begin(), inboxes.end());
}

void list_in_inboxes(const std::vector<EndingGroup>& open, Listings& listings) {
  std::map<std::string, std::vector<const EndingGroup*>> inboxes;
  for (const EndingGroup& group : open) {
    inboxes[std::string(kInbox)].push_back(&group);
    if (!group.team.empty()) inboxes[inbox_of(group.team)].push_back(&group);
  }
  for (const auto& [inbox, groups] : inboxes) {
    const InboxPlace place = place_of(groups);
    listings.keys.push_back(inbox + place.key());
    listings.counts[key(inbox, kSections.at(place.section))] = 1;
    for (const EndingGroup* group : groups)
      listings.counts[key(inbox, name_of(group->pickup))] += static_cast<std::int64_t>(group->count);
  }
}

Listings listings_of(const Task& task) {
  const std::vector<EndingGroup> open = task.open_groups();
  Listings listings{queue_keys(open)};
  auto& [keys, counts, retries] = listings;
  for (const Run& run : task.runs) {
    if (watched_attempt_of(task, run)) keys.push_back(key(kWatched, run.ref.source) + '/' + task.id);
    if (run.fan_out.empty()) continue;
    keys.push_back(named(kMembers, run.fan_out) + task.id);
    if (run.attempt == task.attempt() && task.is_live(run))
      keys.push_back(named(kUnended, run.fan_out) + task.id);
  }
  list_in_inboxes(open, listings);
  for (const EndingGroup& group : open) {
    if (is_retry(group.queue)) retries[{group.queue, group.collector}] = counts[std::string(kFailed)] = 1;
    for (const auto& [collector, queue] : group.escalations) {
      if (is_retry(queue) && group.pickup != Pickup::kHeld && group.pickup != Pickup::kAdopted)
        retries[{queue, collector}] = 1;
    }
  }
  std::ranges::sort(keys);
  return listings;
}

// The entries of those of its endings that are not in the backlog.
Listings failed_endings_of(const Task& task) {
  Listings listings;
  for (const Ending& ending : task.endings) {
    if (ending.is_open() && is_retry(queue_of(ending.debt)))
      listings.keys.push_back(key_of_failed(ending.debt.pickup, ending.position));
  }
  std::ranges::sort(listings.keys);
  return listings;
}

void relist(const Listings& before, Listings after, const std::string& task, State& state) {
  for (const std::string& listing : before.keys) {
    if (!std::ranges::binary_search(after.keys, listing)) state.erase(listing);
  }
  for (const std::string& listing : after.keys) {
    if (!std::ranges::binary_search(before.keys, listing)) state.add(listing, task);
  }
  for (const auto& [name, count] : before.counts) after.counts[name] -= count;
  for (const auto& [name, more] : after.counts) {
    if (more == 0) continue;
    const std::int64_t count = static_cast<std::int64_t>(count_of(state, name)) + more;
    count == 0 ? state.erase(key(kCounts, name)) : state.put(key(kCounts, name), std::to_string(count));
  }
  for (const auto& [queue, count] : before.retries) after.retries[queue] -= count;
  for (const auto& [queue, more] : after.retries) {
    if (more != 0) count_retries(state, queue.first, queue.second, more);
  }
}

// A task, and the prefix that it is stored under.
std::pair<Task, std::string_view> find_task(const State& state, const std::string& id) {
  for (const std::string_view prefix : {kTasks, kArchivedTasks}) {
    if (const auto stored = state.get(key(prefix, id))) return {decode_task(*stored), prefix};
  }
  return {Task{.id = id}, kTasks};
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

void apply_to_task(const Fact& fact, Version version, State& state) {
  // Nothing is known of a task before its stream's first record, and the store is slow to say so.
  auto [task, prefix] =
      version == Version{1} ? std::pair(Task{.id = fact.task}, kTasks) : find_task(state, fact.task);
  if (prefix == kArchivedTasks) state.erase(key(prefix, task.id));
  // Half of all facts are of these kinds, which touch no debt and no attempt, and so no list.
  if (task.backlog.empty() &&
      (std::holds_alternative<ResultWritten>(fact.change) || std::holds_alternative<FileRead>(fact.change))) {
    state.put(key(kTasks, fact.task), encode_task(evolve(std::move(task), fact)));
    return;
  }
  const Listings listed = listings_of(task);
  take_from_backlog(state, task, fact);
  const Listings failed = failed_endings_of(task);
  const Attempt begun = latest_begun(task);
  const bool is_move = std::holds_alternative<Moved>(fact.change);
  if (is_move) note_activity(state, task, fact, begun);
  task = evolve(std::move(task), fact);
  if (!is_move) note_activity(state, task, fact, begun);
  relist(failed, failed_endings_of(task), task.id, state);
  move_to_backlog(state, task);
  relist(listed, listings_of(task), task.id, state);
  state.put(key(kTasks, task.id), encode_task(task));
}

bool gives_schedule(const Fact& fact) {
  if (const auto* started = std::get_if<Started>(&fact.change)) return !started->schedule_id.empty();
  const auto* result = std::get_if<ResultWritten>(&fact.change);
  return result != nullptr && result->callback_context != CallbackContext::kUnresolved;
}

// The least key above `after`, or the start.
std::string past(std::string_view prefix, std::string_view after) {
  return after.empty() ? std::string() : key(prefix, after) + '\0';
}

void each_under(const State& state, const std::vector<std::string>& prefixes, std::string_view after,
                const TaskList::TaskSink& visit) {
  scan_merged(state, prefixes, {}, past({}, after), [&](std::string_view id, std::string_view value) {
    const Task task = decode_task(value);
    return !task.exists() || visit(id, task);
  });
}

}  // namespace

std::optional<InboxPlace> InboxPlace::of(const Task& task, std::span<const std::string> teams) {
  const std::vector<EndingGroup> groups = task.open_groups();
  std::vector<const EndingGroup*> open;
  for (const EndingGroup& group : groups) {
    if (is_selected(group.team, teams)) open.push_back(&group);
  }
  return open.empty() ? std::nullopt : std::optional(place_of(open));
}

bool InboxPlace::is_adopted() const {
  return donelog::is_adopted(section);
}

std::string InboxPlace::key() const {
  return fmt::format("{}{:016x}", kSections.at(section), number(position));
}

void TasksProjection::apply(const Record& record, State& state) {
  const auto fact = to_fact(record);
  if (!fact) {
    if (const auto of_fleet = to_fleet_fact(record)) apply_to_fleet(*of_fleet, record.position(), state);
    for (const TaskNote& note : notes_in(record)) apply_note(note, state);
    return;
  }
  apply_to_task(*fact, record.version(), state);
  const auto* moved = std::get_if<Moved>(&fact->change);
  if (moved != nullptr && is_of_a_try(*moved)) apply_to_wake(*fact, *moved, state);
  if (gives_schedule(*fact) && !state.get(kHasSchedules)) state.put(kHasSchedules, {});
}

Task TaskTable::task(const std::string& id) const {
  return find_task(state_, id).first;
}

Task TaskTable::with_backlog(Task task, const Selection& selection) const {
  return donelog::with_backlog(state_, std::move(task), selection);
}

void TaskTable::each_task(std::string_view after, const TaskSink& visit) const {
  each_under(state_, {std::string(kTasks)}, after, visit);
}

void TaskTable::each_known_task(std::string_view after, const TaskSink& visit) const {
  each_under(state_, {std::string(kTasks), std::string(kArchivedTasks)}, after, visit);
}

void TaskTable::each_in_inbox(const InboxPart& part, const TaskSink& visit) const {
  const std::vector<std::string> inboxes = inboxes_of(part.teams);
  bool going = true;
  for (std::size_t section = 0; going && section < kSections.size(); ++section) {
    if (part.skip_adopted && is_adopted(section)) continue;
    scan_merged(state_, inboxes, kSections.at(section), past({}, part.after),
                [&](std::string_view place, std::string_view id) {
                  const Task listed = task(std::string(id));
                  // A task with endings of two of the teams is in the inbox of each, and comes at the first
                  // of its places.
                  const auto is_earlier = [&](const std::string& team) {
                    const auto other = InboxPlace::of(listed, {&team, 1});
                    return other && !(part.skip_adopted && other->is_adopted()) && other->key() < place;
                  };
                  if (inboxes.size() > 1 && std::ranges::any_of(part.teams, is_earlier)) return true;
                  return going = visit(place, listed);
                });
  }
}

void TaskTable::each_member(const std::string& fan_out, std::string_view after, const TaskSink& visit) const {
  const std::string prefix = named(kMembers, fan_out);
  state_.scan(prefix, past(prefix, after), [&](std::string_view /*listing*/, std::string_view id) {
    const auto [member, under] = find_task(state_, std::string(id));
    return under == kArchivedTasks || visit(id, member);
  });
}

bool TaskTable::has_unended_member(const std::string& fan_out) const {
  bool found = false;
  state_.scan(named(kUnended, fan_out), {}, [&](std::string_view /*listing*/, std::string_view /*id*/) {
    found = true;
    return false;
  });
  return found;
}

bool TaskTable::has_schedules() const {
  return state_.get(kHasSchedules).has_value();
}

Summary TaskTable::summary(std::span<const std::string> teams) const {
  const std::vector<std::string> inboxes = inboxes_of(teams);
  const auto total = [&](std::string_view name) {
    std::uint64_t sum = 0;
    for (const std::string& inbox : inboxes) sum += count_of(state_, key(inbox, name));
    return sum;
  };
  Summary summary{.has_schedules = has_schedules()};
  for (std::size_t section = 0; section < kSections.size(); ++section) {
    const std::uint64_t tasks = total(kSections.at(section));
    summary.tasks += tasks;
    if (is_adopted(section)) summary.adopted += tasks;
    if (is_adopted(section) || tasks == 0) continue;
    scan_merged(state_, inboxes, kSections.at(section), {},
                [&](std::string_view /*place*/, std::string_view id) {
                  const Time time =
                      std::ranges::min(task(std::string(id)).open_groups(), {}, &EndingGroup::first).time;
                  summary.oldest = std::min(summary.oldest.value_or(time), time);
                  return false;
                });
  }
  for (const std::string_view name : names_of(Pickup{})) {
    const Pickup pickup = *from_name<Pickup>(name);
    if (!is_open(pickup)) continue;
    const std::uint64_t endings = total(name);
    summary.open.push_back({pickup, endings});
    if (awaits_runner(pickup)) summary.unsent += endings;
  }
  const Backoffs backoffs = wakes().backoffs(kDefaultCollector);
  if (backoffs.contains(Queue::kRetries)) summary.retry_at = backoffs.at(Queue::kRetries).retry_at;
  return summary;
}

void TaskTable::each_watched(const std::string& source, const TaskSink& visit) const {
  state_.scan(key(kWatched, source) + '/', {}, [&](std::string_view /*listing*/, std::string_view id) {
    return visit(id, task(std::string(id)));
  });
}

void TaskTable::each_failed(Pickup pickup, Position after,
                            const std::function<bool(Position, std::string_view task)>& visit) const {
  const std::string prefix = prefix_of_failed(pickup);
  state_.scan(prefix, key_of_failed(pickup, after) + '\0',
              [&](std::string_view listing, std::string_view id) {
                return visit(Position{parse_number(listing.substr(prefix.size())).value_or(0)}, id);
              });
}

std::uint64_t TaskTable::failed_tasks() const {
  return count_of(state_, kFailed);
}

}  // namespace donelog
