#include "projections/tasks/views/backlog.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace donelog {
namespace {

std::string prefix_of(const Task& task, const EndingGroup& group) {
  return fmt::format("backlog/{}/{}/", task.id, to_hex(encode_kind(group)));
}

std::string key_of(const Task& task, const EndingGroup& group, Position position) {
  return fmt::format("{}{:016x}", prefix_of(task, group), number(position));
}

// Facts cite an ending by its identity. This entry holds the key of the ending's own.
std::string key_of(const Task& task, const Ref& ending) {
  return fmt::format("cited/{}/{}\n{}", task.id, ending.source, ending.id);
}

void each_from(const State& state, const Task& task, const EndingGroup& group, Position from,
               const std::function<bool(Ending)>& visit) {
  // Erased entries are slow to pass over, and most of them lie before a group's first.
  state.scan(prefix_of(task, group), key_of(task, group, std::max(from, group.first)),
             [&](std::string_view /*key*/, std::string_view value) { return visit(decode_ending(value)); });
}

std::vector<EndingGroup>::iterator group_for(Task& task, const EndingGroup& one) {
  return std::ranges::lower_bound(task.backlog, one.kind(), {}, &EndingGroup::kind);
}

void add_to_task(Task& task, std::vector<Ending> endings) {
  if (endings.empty()) return;
  for (Ending& ending : endings) {
    const auto group = group_for(task, group_of(ending));
    if (group == task.backlog.end()) throw unreadable_task();
    if (--group->count == 0) task.backlog.erase(group);
    task.endings.push_back(std::move(ending));
  }
  sort_endings(task);
}

std::vector<Ending> find(const State& state, const Task& task, std::span<const Ref> refs) {
  std::vector<Ending> found;
  if (task.backlog.empty()) return found;
  std::vector<Ref> distinct(refs.begin(), refs.end());
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  for (const Ref& ref : distinct) {
    if (const auto key = state.get(key_of(task, ref)))
      found.push_back(decode_ending(state.get(*key).value_or("")));
  }
  return found;
}

}  // namespace

Selection in_queue(Queue queue, std::size_t limit) {
  return {.groups = [queue](const EndingGroup& group) { return group.queue == queue; }, .limit = limit};
}

Task with_backlog(const State& state, Task task, const Selection& selection) {
  std::vector<Ending> found;
  for (const EndingGroup& group : task.backlog) {
    if (selection.limit == 0 || (selection.groups && !selection.groups(group))) continue;
    each_from(state, task, group, selection.from, [&, left = selection.limit](Ending ending) mutable {
      if (selection.goes_on && !selection.goes_on(ending)) return false;
      found.push_back(std::move(ending));
      return --left > 0;
    });
  }
  add_to_task(task, std::move(found));
  return task;
}

Task with_backlog(const State& state, Task task, std::span<const Ref> endings) {
  add_to_task(task, find(state, task, endings));
  return task;
}

void take_from_backlog(State& state, Task& task, const Fact& fact) {
  std::vector<Ending> taken = find(state, task, endings_cited_by(fact));
  std::vector<Position> positions;
  for (const Ending& ending : taken) {
    state.erase(key_of(task, group_of(ending), ending.position));
    state.erase(key_of(task, ending.ref));
    positions.push_back(ending.position);
  }
  add_to_task(task, std::move(taken));
  for (EndingGroup& group : task.backlog) {
    if (std::ranges::count(positions, group.first) == 0) continue;
    each_from(state, task, group, {}, [&](const Ending& next) {
      group = group_of(next, group.count);
      return false;
    });
  }
}

void move_to_backlog(State& state, Task& task) {
  for (const Ending& ending : take_surplus(task)) {
    const EndingGroup one = group_of(ending);
    const auto group = group_for(task, one);
    if (group == task.backlog.end() || group->kind() != one.kind()) {
      task.backlog.insert(group, one);
    } else if (++group->count; ending.position < group->first) {
      *group = group_of(ending, group->count);
    }
    std::string key = key_of(task, one, ending.position);
    state.put(key, encode_ending(ending));
    state.put(key_of(task, ending.ref), std::move(key));
  }
}

void apply_fact(State& state, Task& task, const Fact& fact) {
  take_from_backlog(state, task, fact);
  task = evolve(std::move(task), fact);
  move_to_backlog(state, task);
}

std::optional<std::string> ScratchState::get(std::string_view key) {
  return below_ != nullptr ? below_->get(key) : std::nullopt;
}

void ScratchState::scan(std::string_view prefix, std::string_view from, const EntrySink& sink) {
  if (below_ != nullptr) below_->scan(prefix, from, sink);
}

}  // namespace donelog
