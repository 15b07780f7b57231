#include "projections/tasks/views/task_table.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/json/codec.h"
#include "projections/fleet/membership/fleet_state.h"

namespace donelog {

BOOST_DESCRIBE_STRUCT(WakePart, (), (task, intents, reminder, took_token, step, stamp, is_replaced))
BOOST_DESCRIBE_STRUCT(Backoff, (), (failures, retry_at, parked))

namespace {

constexpr std::string_view kTasks = "task/";
constexpr std::string_view kInbox = "inbox/";
constexpr std::string_view kWakes = "wake/";
constexpr std::string_view kInFlight = "flight/";
constexpr std::string_view kWatched = "watch/";
constexpr std::string_view kCounts = "count/";
constexpr std::string_view kBucket = "bucket";
constexpr std::string_view kFailed = "failed/";
constexpr std::string_view kBackoffs = "backoff/";

std::string_view prefix_of(Queue queue) {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"owed/", "retry/", "suspect/", "remind/", "remind-retry/", "remind-suspect/", "adopted/"});
  return kPrefixes.at(static_cast<std::size_t>(queue));
}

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

InboxPlace place_of(const std::vector<EndingGroup>& open) {
  const bool done =
      std::ranges::all_of(open, [](const EndingGroup& g) { return g.state == TaskState::kDone; });
  const bool adopted =
      std::ranges::all_of(open, [](const EndingGroup& g) { return g.pickup == Pickup::kAdopted; });
  return {(done ? 2U : 0U) + (adopted ? 1U : 0U), std::ranges::min(open, {}, &EndingGroup::first).first};
}

std::uint64_t count_of(const State& state, std::string_view name) {
  return parse_number(state.get(key(kCounts, name)).value_or("")).value_or(0);
}

// `groups` are a task's in one queue.
std::string key_in(Queue queue, std::span<const EndingGroup> groups) {
  const Position first = std::ranges::min(groups, {}, &EndingGroup::first).first;
  if (queue == Queue::kReminders) {
    return fmt::format("{}{}/{:020}", prefix_of(queue),
                       format_time(std::ranges::min(groups, {}, &EndingGroup::since).since), number(first));
  }
  const bool done =
      std::ranges::all_of(groups, [](const EndingGroup& g) { return g.state == TaskState::kDone; });
  return fmt::format(
      "{}{}/{:020}", prefix_of(queue), number(done ? Urgency::kSuccesses : Urgency::kFailures),
      number(is_retry(queue) ? std::ranges::max(groups, {}, &EndingGroup::moved).moved : first));
}

// What a task adds to the lists and the counts. It follows from its state, so a change is a difference of
// two.
struct Listings {
  std::vector<std::string> keys;  // Sorted. The value of each is the task's id.
  std::map<std::string_view, std::int64_t> counts;
};

Listings listings_of(const Task& task) {
  Listings listings;
  auto& [keys, counts] = listings;
  for (const Run& run : task.runs) {
    if (watched_attempt_of(task, run)) keys.push_back(key(kWatched, run.ref.source) + '/' + task.id);
  }
  std::vector<EndingGroup> open = task.open_groups();
  if (!open.empty()) {
    const InboxPlace place = place_of(open);
    keys.push_back(key(kInbox, place.key()));
    counts[kSections.at(place.section)] = 1;
  }
  std::ranges::sort(open, {}, &EndingGroup::queue);
  for (auto next = open.begin(); next != open.end();) {
    const Queue queue = next->queue;
    const std::span<const EndingGroup> groups(next,
                                              std::ranges::upper_bound(open, queue, {}, &EndingGroup::queue));
    next += std::ssize(groups);
    for (const EndingGroup& group : groups)
      counts[name_of(group.pickup)] += static_cast<std::int64_t>(group.count);
    if (queue != Queue::kNone) keys.push_back(key_in(queue, groups));
    if (is_retry(queue)) counts[prefix_of(queue)] = counts[kFailed] = 1;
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
    if (!std::ranges::binary_search(before.keys, listing)) state.put(listing, task);
  }
  for (const auto& [name, count] : before.counts) after.counts[name] -= count;
  for (const auto& [name, more] : after.counts) {
    if (more == 0) continue;
    const std::int64_t count = static_cast<std::int64_t>(count_of(state, name)) + more;
    state.put(key(kCounts, name), std::to_string(count));
    if (count == 0 && std::ranges::count(kRetryQueues, name, prefix_of) > 0)
      state.erase(key(kBackoffs, name));
  }
}

void apply_to_task(const Fact& fact, State& state) {
  Task task = TaskTable(state).task(fact.task);
  // Half of all facts are of these kinds, which touch no debt and no attempt, and so no list.
  if (task.backlog.empty() &&
      (std::holds_alternative<ResultWritten>(fact.change) || std::holds_alternative<FileRead>(fact.change))) {
    state.put(key(kTasks, fact.task), encode_task(evolve(std::move(task), fact)));
    return;
  }
  const Listings listed = listings_of(task);
  take_from_backlog(state, task, fact);
  const Listings failed = failed_endings_of(task);
  task = evolve(std::move(task), fact);
  relist(failed, failed_endings_of(task), task.id, state);
  move_to_backlog(state, task);
  relist(listed, listings_of(task), task.id, state);
  state.put(key(kTasks, task.id), encode_task(task));
}

std::optional<Backoff> backoff_of(const State& state, Queue queue) {
  const auto stored = state.get(key(kBackoffs, prefix_of(queue)));
  return stored ? std::optional(json::decode<Backoff>(json::View(*stored))) : std::nullopt;
}

void set_backoff(State& state, Queue queue, const Backoff& backoff) {
  if (count_of(state, prefix_of(queue)) > 0)
    state.put(key(kBackoffs, prefix_of(queue)), json::encode(backoff));
}

void apply_to_backoffs(const Fact& fact, const Moved& outcome, State& state) {
  const bool suspect = outcome.suspect == true;
  const Queue queue = retry_queue(outcome.reminder, suspect);
  if (outcome.step == Step::kSent) {
    for (const Queue released : {Queue::kRetries, Queue::kReminderRetries, queue}) {
      if (backoff_of(state, released)) state.erase(key(kBackoffs, prefix_of(released)));
    }
    return;
  }
  const std::optional<Backoff> before = backoff_of(state, queue);
  if (before && before->failures == outcome.failures) return;
  set_backoff(state, queue,
              {std::max(outcome.failures, 1U), outcome.retry_at.value_or(fact.time),
               outcome.pickup == Pickup::kParked});
  // The sender may be down again, so the next retry is not one that follows a success.
  const Queue others = retry_queue(outcome.reminder, /*suspect=*/false);
  if (suspect && !backoff_of(state, others)) set_backoff(state, others, {1, fact.time});
}

void mark_replaced(const std::string& wake, const std::string& task, State& state) {
  const std::string name = key(kWakes, wake + '/' + task);
  const auto text = state.get(name);
  if (!text) return;
  auto part = json::decode<WakePart>(json::View(*text));
  part.is_replaced = true;
  state.put(name, json::encode(part, json::Empty::kOmit));
}

void apply_to_wake(const Fact& fact, const Moved& moved, State& state) {
  for (const std::string& wake : moved.replaces) mark_replaced(wake, fact.task, state);
  const std::string name = moved.wake + '/' + fact.task;
  WakePart part = json::decode<WakePart>(json::View(state.get(key(kWakes, name)).value_or("{}")));
  // A sender retries the wakes of the one before it, whose facts may arrive later.
  Stamp stamp = stamp_of(fact);
  if (stamp < part.stamp) return;
  const bool is_intent = moved.step == Step::kBuilt;
  const bool begins_try = is_intent && (part.step != Step::kBuilt || part.stamp.writer != stamp.writer);
  if (begins_try) part = {fact.task, {}, moved.reminder, moved.wakes_per_hour > 0U};
  if (is_intent) part.intents.push_back(fact.position);
  if (part.took_token && (begins_try || moved.step == Step::kFailed)) {
    Bucket bucket = TaskTable(state).bucket();
    begins_try ? bucket.take(*moved.wakes_per_hour, fact.time) : bucket.give_back();
    part.took_token = begins_try;
    state.put(kBucket, bucket.encode());
  }
  is_intent ? state.put(key(kInFlight, name), stamp.writer) : state.erase(key(kInFlight, name));
  part.step = moved.step;
  part.stamp = std::move(stamp);
  state.put(key(kWakes, name), json::encode(part, json::Empty::kOmit));
  if (moved.step == Step::kSent || moved.step == Step::kFailed) apply_to_backoffs(fact, moved, state);
}

// The least key above `after`, or the start.
std::string past(std::string_view prefix, std::string_view after) {
  return after.empty() ? std::string() : key(prefix, after) + '\0';
}

}  // namespace

std::vector<Moved> intents_of(Log& log, const WakePart& part) {
  std::vector<Moved> intents;
  intents.reserve(part.intents.size());
  for (const Position position : part.intents)
    intents.push_back(std::get<Moved>(to_fact(Record(line_at(log, position))).value().change));
  return intents;
}

std::optional<InboxPlace> InboxPlace::of(const Task& task) {
  const std::vector<EndingGroup> open = task.open_groups();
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
    return;
  }
  apply_to_task(*fact, state);
  const auto* moved = std::get_if<Moved>(&fact->change);
  if (moved != nullptr && !moved->wake.empty() && (moved->step == Step::kBuilt || outcome_of(moved->step))) {
    apply_to_wake(*fact, *moved, state);
  }
}

Task TaskTable::task(const std::string& id) const {
  const auto stored = state_.get(key(kTasks, id));
  return stored ? decode_task(*stored) : Task{.id = id};
}

Task TaskTable::with_backlog(Task task, const Selection& selection) const {
  return donelog::with_backlog(state_, std::move(task), selection);
}

void TaskTable::each_task(std::string_view after, const TaskSink& visit) const {
  state_.scan(kTasks, past(kTasks, after), [&](std::string_view listing, std::string_view value) {
    const Task task = decode_task(value);
    return !task.exists() || visit(listing.substr(kTasks.size()), task);
  });
}

void TaskTable::each_in_inbox(std::string_view after, bool skip_adopted, const TaskSink& visit) const {
  bool going = true;
  for (std::size_t section = 0; going && section < kSections.size(); ++section) {
    if (skip_adopted && is_adopted(section)) continue;
    state_.scan(key(kInbox, kSections.at(section)), past(kInbox, after),
                [&](std::string_view listing, std::string_view id) {
                  return going = visit(listing.substr(kInbox.size()), task(std::string(id)));
                });
  }
}

void TaskTable::each_watched(const std::string& source, const TaskSink& visit) const {
  state_.scan(key(kWatched, source) + '/', {}, [&](std::string_view /*listing*/, std::string_view id) {
    return visit(id, task(std::string(id)));
  });
}

Summary TaskTable::summary() const {
  Summary summary;
  for (std::size_t section = 0; section < kSections.size(); ++section) {
    const std::uint64_t tasks = count_of(state_, kSections.at(section));
    summary.tasks += tasks;
    if (is_adopted(section)) summary.adopted += tasks;
    if (is_adopted(section) || tasks == 0) continue;
    state_.scan(key(kInbox, kSections.at(section)), {},
                [&](std::string_view /*listing*/, std::string_view id) {
                  const Time time =
                      std::ranges::min(task(std::string(id)).open_groups(), {}, &EndingGroup::first).time;
                  summary.oldest = std::min(summary.oldest.value_or(time), time);
                  return false;
                });
  }
  for (const std::string_view name : names_of(Pickup{})) {
    const Pickup pickup = *from_name<Pickup>(name);
    if (!is_open(pickup)) continue;
    const std::uint64_t endings = count_of(state_, name);
    summary.open.push_back({pickup, endings});
    if (awaits_runner(pickup)) summary.unsent += endings;
  }
  if (const auto backoff = backoff_of(state_, Queue::kRetries)) summary.retry_at = backoff->retry_at;
  return summary;
}

void TaskTable::each_waiting(Queue queue, Urgency urgency,
                             const std::function<bool(Position, const std::string& task)>& visit) const {
  const std::string prefix = fmt::format("{}{}/", prefix_of(queue), number(urgency));
  state_.scan(prefix, {}, [&](std::string_view listing, std::string_view id) {
    return visit(Position{parse_number(listing.substr(prefix.size())).value_or(0)}, std::string(id));
  });
}

void TaskTable::each_awaiting_reminder(
    Time from, const std::function<bool(Time, const std::string& task)>& visit) const {
  const std::string_view prefix = prefix_of(Queue::kReminders);
  state_.scan(prefix, key(prefix, format_time(from)), [&](std::string_view listing, std::string_view id) {
    listing.remove_prefix(prefix.size());
    return visit(parse_rfc3339(listing.substr(0, listing.find('/'))).value_or(Time{}), std::string(id));
  });
}

Backoffs TaskTable::backoffs() const {
  Backoffs backoffs;
  for (const Queue queue : kRetryQueues) {
    std::optional<Backoff> backoff = backoff_of(state_, queue);
    if (!backoff) continue;
    backoff->tasks = count_of(state_, prefix_of(queue));
    backoffs[queue] = *backoff;
  }
  return backoffs;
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

std::vector<WakePart> TaskTable::parts_of(const std::string& wake) const {
  std::vector<WakePart> parts;
  state_.scan(key(kWakes, wake) + '/', {}, [&](std::string_view /*listing*/, std::string_view value) {
    parts.push_back(json::decode<WakePart>(json::View(value)));
    return true;
  });
  return parts;
}

std::vector<std::string> TaskTable::in_flight(std::string_view writer) const {
  std::vector<std::string> wakes;
  state_.scan(kInFlight, {}, [&](std::string_view listing, std::string_view builder) {
    if (!writer.empty() && builder != writer) return true;
    listing.remove_prefix(kInFlight.size());
    const std::string_view wake = listing.substr(0, listing.find('/'));
    if (wakes.empty() || wakes.back() != wake) wakes.emplace_back(wake);
    return true;
  });
  return wakes;
}

Bucket TaskTable::bucket() const {
  return Bucket::decode(state_.get(kBucket).value_or(""));
}

}  // namespace donelog
