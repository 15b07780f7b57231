#pragma once

// Where the `tasks` projection keeps what, for the source that writes it and the one that reads it.

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "engine/base/text.h"
#include "projections/tasks/views/task_table.h"

namespace donelog::task_keys {

inline constexpr std::string_view kTasks = "task/";
inline constexpr std::string_view kArchivedTasks = "archived/";
inline constexpr std::string_view kInbox = "inbox/";
inline constexpr std::string_view kTeamInboxes = "team-inbox/";
inline constexpr std::string_view kMembers = "member/";
inline constexpr std::string_view kUnended = "unended/";
inline constexpr std::string_view kHasSchedules = "schedules";
inline constexpr std::string_view kWatched = "watch/";
inline constexpr std::string_view kCounts = "count/";
inline constexpr std::string_view kFailed = "failed/";

// The inbox's sections, in order. Adopted history has its own, so that it can be passed over at no cost.
inline constexpr std::array<std::string_view, 4> kSections{"0-failed/", "1-adopted-failed/", "2-done/",
                                                           "3-adopted-done/"};

constexpr bool is_adopted(std::size_t section) {
  return section % 2 == 1;
}

inline std::string key(std::string_view prefix, std::string_view rest) {
  std::string whole;
  whole.reserve(prefix.size() + rest.size());
  return std::move(whole.append(prefix).append(rest));
}

inline std::string prefix_of_failed(Pickup pickup) {
  return key(kFailed, name_of(pickup)) + '/';
}

inline std::string key_of_failed(Pickup pickup, Position position) {
  return fmt::format("{}{:020}", prefix_of_failed(pickup), number(position));
}

inline InboxPlace place_of(const std::vector<const EndingGroup*>& open) {
  const bool done =
      std::ranges::all_of(open, [](const EndingGroup* g) { return g->state == TaskState::kDone; });
  const bool adopted =
      std::ranges::all_of(open, [](const EndingGroup* g) { return g->pickup == Pickup::kAdopted; });
  return {(done ? 2U : 0U) + (adopted ? 1U : 0U), std::ranges::min(open, {}, &EndingGroup::first)->first};
}

inline std::uint64_t count_of(const State& state, std::string_view name) {
  return parse_number(state.get(key(kCounts, name)).value_or("")).value_or(0);
}

// A team's or a group's name in a key, which no name can break out of.
inline std::string named(std::string_view prefix, std::string_view name) {
  return key(prefix, json::quote(name)) + '\n';
}

// Each team has an inbox of its own too, so that a selection costs no more than it holds.
inline std::string inbox_of(std::string_view team) {
  return named(kTeamInboxes, lower_case(team));
}

// A task, and the prefix that it is stored under.
inline std::pair<Task, std::string_view> find_task(const State& state, const std::string& id) {
  for (const std::string_view prefix : {kTasks, kArchivedTasks}) {
    if (const auto stored = state.get(key(prefix, id))) return {decode_task(*stored), prefix};
  }
  return {Task{.id = id}, kTasks};
}

}  // namespace donelog::task_keys
