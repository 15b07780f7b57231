#include "projections/tasks/views/activity.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "engine/json/codec.h"

namespace donelog {
namespace {

constexpr std::string_view kPrefix = "activity/";

// A result that awaits its proof is counted once that has come.
bool counts(const Ending& ending) {
  return ending.has_arrived() && ending.occasion == Occasion::kEnding && !ending.unproven;
}

// One for each team that the wake carried, or whose endings were acknowledged.
std::vector<TaskActivity> rows_of(const Task& task, const Moved& moved, Time time) {
  const bool is_wake = !moved.wake.empty() && (moved.step == Step::kSent || moved.step == Step::kUncertain);
  if (!is_wake && moved.step != Step::kAcked) return {};
  const bool ends_wait = !is_wake || (moved.step == Step::kSent && moved.round() == Round::kFirst);
  const std::set<Ref> cited(moved.endings.begin(), moved.endings.end());
  std::map<std::string, std::vector<Duration>> teams;
  for (const Ending& ending : task.endings) {
    if (!cited.contains(ending.ref)) continue;
    std::vector<Duration>& waits = teams[ending.team];
    if (ends_wait && ending.is_open() && ending.debt.pickup != Pickup::kAdopted)
      waits.push_back(
          std::chrono::floor<std::chrono::milliseconds>(std::max(time - ending.time, Duration{})));
  }
  if (teams.empty()) teams[task.team()];
  std::vector<TaskActivity> rows;
  for (auto& [team, waits] : teams) {
    if (is_wake || !waits.empty())
      rows.push_back({.team = team, .wake = is_wake ? moved.wake : "", .waits = std::move(waits)});
  }
  return rows;
}

std::vector<TaskActivity> rows_of(const Task& task, const Fact& fact, Attempt begun) {
  const auto if_new = [&](Attempt attempt) {
    return attempt > begun ? std::optional(attempt) : std::nullopt;
  };
  if (const auto* moved = std::get_if<Moved>(&fact.change)) return rows_of(task, *moved, fact.time);
  if (const auto* started = std::get_if<Started>(&fact.change); started != nullptr && !started->is_expected)
    return {{.team = started->team, .begins = if_new(started->attempt)}};
  const auto* ended = std::get_if<Ended>(&fact.change);
  if (ended == nullptr || ended->occasion != Occasion::kEnding || ended->unproven) return {};
  TaskActivity row{.team = ended->team.value_or(""),
                   .begins = if_new(ended->attempt),
                   .state = ended->state,
                   .duration = ended->duration};
  if (const auto ending = std::ranges::find(task.endings, fact.ref, &Ending::ref);
      ending != task.endings.end())
    std::tie(row.team, row.duration) = std::tie(ending->team, ending->duration);
  if (ended->state == TaskState::kCancelled) row.begins.reset();  // It was only expected.
  if (ended->file && !ended->team && row.team.empty()) row.unread = fact.position;
  return {std::move(row)};
}

}  // namespace

Attempt latest_begun(const Task& task) {
  Attempt begun{};
  for (const Run& run : task.runs) {
    if (!run.is_expected) begun = run.attempt;
  }
  for (const Ending& ending : task.endings) {
    if (counts(ending)) begun = std::max(begun, ending.attempt);
  }
  return begun;
}

void note_activity(State& state, const Task& task, const Fact& fact, Attempt begun) {
  std::size_t index = 0;
  for (TaskActivity& row : rows_of(task, fact, begun)) {
    row.time = fact.time;
    row.task = task.id;
    // One request has one time, so the parts of a wake are neighbours.
    state.put(fmt::format("{}{}/{:016x}/{}", kPrefix, format_time(fact.time), number(fact.position), index++),
              json::encode(row, json::Empty::kOmit));
  }
}

ActivityPage read_activity(const State& state, const ActivityQuery& query) {
  constexpr std::size_t kPageRows = 5000;
  const std::string from = std::max(query.since ? format_time(*query.since) : "", query.after + '\0');
  ActivityPage page;
  state.scan(kPrefix, std::string(kPrefix) + from, [&](std::string_view key, std::string_view value) {
    auto row = json::decode<TaskActivity>(json::View(value));
    if (query.until && row.time > *query.until) return false;
    page.rows.push_back(std::move(row));
    if (page.rows.size() == kPageRows) page.next.emplace(key.substr(kPrefix.size()));
    return !page.next;
  });
  return page;
}

}  // namespace donelog
