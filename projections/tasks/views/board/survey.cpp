#include "projections/tasks/views/board/survey.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace donelog {
namespace {

constexpr unsigned bit_of(Scope scope) {
  return 1U << static_cast<unsigned>(scope);
}

bool is_ending(const Item& item) {
  return item.kind == ItemKind::kEnding || item.kind == ItemKind::kReopening;
}

}  // namespace

Survey::Survey(const Items& items, const BoardQuery& query, Position as_of)
    : items_(items),
      query_(query),
      count_(items.index_at(std::min(as_of, Position{Item::kNever}) + 1)),
      phases_(count_),
      task_bits_(count_),
      passing_(count_) {
  for (ItemIndex index = 0; index < count_; ++index) phases_[index] = items.all[index].first_phase;
  for (const PhaseChange& change : items.changes) {
    if (change.position <= as_of) phases_[change.item] = change.phase;
  }
  const auto team = static_cast<std::uint64_t>(
      std::ranges::find(items.teams, query.team.value_or(""), &BoardTeam::name) - items.teams.begin());
  for (ItemIndex index = 0; index < count_; ++index) {
    const Item& item = items.all[index];
    if (item.closed != Item::kNever && item.closed <= number(as_of)) phases_[index] = Phase::kClosed;
    unsigned bits = task_bits_[item.task] | scopes_of(index);
    if (is_open_ending(index) && phases_[index] != Phase::kAdopted) bits |= kHasUnadopted;
    task_bits_[item.task] = static_cast<std::uint8_t>(item.kind == ItemKind::kArchival ? 0 : bits);
    passing_[index] = passes(index, team);
  }
}

bool Survey::is_open_ending(ItemIndex index) const {
  return phases_[index] != Phase::kClosed && is_ending(items_.all[index]);
}

unsigned Survey::scopes_of(ItemIndex index) const {
  const Item& item = items_.all[index];
  if (item.kind == ItemKind::kArchival) return 0;
  unsigned scopes = bit_of(Scope::kAll);
  if (phases_[index] == Phase::kClosed) return scopes;
  if (!is_ending(item)) return scopes | (item.state == TaskState::kRunning ? bit_of(Scope::kRunning) : 0);
  if (item.state != TaskState::kDone) scopes |= bit_of(Scope::kFailures);
  if (phases_[index] == Phase::kStuck) scopes |= bit_of(Scope::kStuck);
  if (item.agent_waits) scopes |= bit_of(Scope::kWaiting);
  return scopes | bit_of(Scope::kInbox);
}

// The list of running tasks selects starts, but its rows offer their open endings too.
bool Survey::passes(ItemIndex index, std::uint64_t team) const {
  const Item& item = items_.all[index];
  if ((scopes_of(index) & bit_of(query_.scope)) == 0 &&
      !(query_.scope == Scope::kRunning && is_open_ending(index)))
    return false;
  if (query_.team && item.team != team) return false;
  if (query_.state &&
      (item.state != *query_.state || (!has_ended(item.state) && phases_[index] == Phase::kClosed)))
    return false;
  if (!query_.since && !query_.until) return true;
  const Time time{std::chrono::seconds(item.second)};
  return item.kind == ItemKind::kEnding && has_ended(item.state) &&
         (!query_.since || time >= *query_.since) && (!query_.until || time < *query_.until);
}

bool Survey::is_selected(ItemIndex index) const {
  return passing_[index] &&
         (scopes_of(index) & task_bits_[items_.all[index].task] & bit_of(query_.scope)) != 0;
}

// Whether an action on its task's row takes it. It needs `mark_listed`.
bool Survey::is_chosen(ItemIndex index) const {
  return passing_[index] && is_open_ending(index) && (task_bits_[items_.all[index].task] & kIsListed) != 0;
}

// Returns how many tasks are.
std::uint64_t Survey::mark_listed() {
  std::uint64_t listed = 0;
  for (ItemIndex index = 0; index < count_; ++index) {
    if (!is_selected(index)) continue;
    std::uint8_t& bits = task_bits_[items_.all[index].task];
    listed += (bits & kIsListed) == 0 ? 1 : 0;
    bits |= kIsListed;
  }
  return listed;
}

void Survey::count_totals(BoardPage& page) const {
  for (const std::uint8_t bits : task_bits_) {
    for (std::size_t scope = 0; bits != 0 && scope < page.totals.size(); ++scope)
      page.totals[scope] += bits >> scope & 1U;
  }
}

// As `InboxPlace` has it: by section, and then by the oldest open ending.
std::vector<ItemIndex> Survey::tasks_by_inbox(std::uint64_t offset, std::uint64_t limit) const {
  const auto section_of = [](unsigned bits) {
    return ((bits & bit_of(Scope::kFailures)) != 0 ? 0U : 2U) + ((bits & kHasUnadopted) != 0 ? 0U : 1U);
  };
  std::array<std::uint64_t, 4> next_place{};
  for (const std::uint8_t bits : task_bits_) {
    if ((bits & kIsListed) != 0) ++next_place.at(section_of(bits));
  }
  std::exclusive_scan(next_place.begin(), next_place.end(), next_place.begin(), std::uint64_t{0});
  std::vector<ItemIndex> tasks(limit);
  std::vector<bool> placed(count_);
  for (ItemIndex index = 0; index < count_; ++index) {
    if (!is_open_ending(index)) continue;
    const ItemIndex task = items_.all[index].task;
    if ((task_bits_[task] & kIsListed) == 0 || placed[task]) continue;
    placed[task] = true;
    const std::uint64_t place = next_place.at(section_of(task_bits_[task]))++;
    if (place >= offset && place - offset < limit) tasks[place - offset] = task;
  }
  return tasks;
}

std::vector<ItemIndex> Survey::tasks_by_latest(std::uint64_t offset, std::uint64_t limit) const {
  std::vector<ItemIndex> tasks;
  std::vector<bool> placed(count_);
  std::uint64_t place = 0;
  for (ItemIndex index = count_; index-- > 0 && tasks.size() < limit;) {
    const ItemIndex task = items_.all[index].task;
    if (!is_selected(index) || placed[task]) continue;
    placed[task] = true;
    if (place++ >= offset) tasks.push_back(task);
  }
  return tasks;
}

void Survey::fill(BoardPage& page) {
  page.matches = mark_listed();
  if (page.matches == 0) return;
  const std::uint64_t most = std::max<std::uint64_t>(query_.limit, 1);
  page.offset = query_.offset < page.matches ? query_.offset : (page.matches - 1) / most * most;
  const std::uint64_t limit = std::min(most, page.matches - page.offset);
  const std::vector<ItemIndex> tasks = query_.scope < Scope::kRunning ? tasks_by_inbox(page.offset, limit)
                                                                      : tasks_by_latest(page.offset, limit);

  page.rows.resize(tasks.size());
  std::unordered_map<ItemIndex, BoardRow*> rows;
  std::vector<bool> has_row(count_);
  for (std::size_t row = 0; row < tasks.size(); ++row) {
    rows[tasks[row]] = &page.rows[row];
    has_row[tasks[row]] = true;
  }
  for (ItemIndex index = std::ranges::min(tasks); index < count_; ++index) {
    const Item& item = items_.all[index];
    if (!has_row[item.task]) continue;
    BoardRow& row = *rows.at(item.task);
    if (is_selected(index)) row.match = Position{item.position};
    if (is_open_ending(index)) row.open.push_back({Position{item.position}, item.state, is_chosen(index)});
  }
}

std::uint64_t Survey::count_unlisted(const std::vector<BoardRow>& rows) {
  mark_listed();
  return static_cast<std::uint64_t>(std::ranges::count_if(rows, [&](const BoardRow& row) {
    return (task_bits_[items_.all[items_.index_at(row.match)].task] & kIsListed) == 0;
  }));
}

Tally Survey::selected_after(Position position) const {
  Tally tally;
  for (ItemIndex index = items_.index_at(position + 1); index < count_; ++index) {
    if (!is_selected(index)) continue;
    ++tally.all;
    tally.failures += (scopes_of(index) & bit_of(Scope::kFailures)) != 0 ? 1 : 0;
  }
  return tally;
}

BoardChoice Survey::choice(const Survey& later) {
  mark_listed();
  BoardChoice choice;
  std::vector<bool> counted(count_);
  for (ItemIndex index = 0; index < count_; ++index) {
    if (!is_chosen(index) || later.phases_.at(index) == Phase::kClosed) continue;
    const Item& item = items_.all[index];
    choice.endings.push_back(Position{item.position});
    choice.failures += item.state != TaskState::kDone ? 1 : 0;
    choice.tasks += counted[item.task] ? 0 : 1;
    counted[item.task] = true;
  }
  return choice;
}

}  // namespace donelog
