#include "projections/tasks/views/task_table.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "projections/tasks/views/task_keys.h"

namespace donelog {
namespace {

using namespace task_keys;

std::vector<std::string> inboxes_of(std::span<const std::string> teams) {
  std::set<std::string> inboxes;
  for (const std::string& team : teams) inboxes.insert(inbox_of(team));
  return teams.empty() ? std::vector{std::string(kInbox)} : std::vector(inboxes.begin(), inboxes.end());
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
  return task_keys::is_adopted(section);
}

std::string InboxPlace::key() const {
  return fmt::format("{}{:016x}", kSections.at(section), number(position));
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
