#include "projections/tasks/views/board/item_writer.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/proof/redaction.h"
#include "projections/secrets/secrets.h"
#include "projections/tasks/views/notes.h"

namespace donelog {
namespace {

// The open items of a task, by position, but for those in its backlog.
std::map<Position, Phase> open_items_of(const Task& task) {
  std::map<Position, Phase> open;
  for (const Run& run : task.runs) {
    if (run.attempt == task.attempt() ? task.is_live(run) : !run.processes.empty())
      open[run.position] = Phase::kOpen;
  }
  for (const Ending& ending : task.endings) {
    if (!ending.is_open()) continue;
    const Pickup pickup = ending.debt.pickup;
    open[ending.position] = is_stuck(pickup)             ? Phase::kStuck
                            : pickup == Pickup::kAdopted ? Phase::kAdopted
                                                         : Phase::kOpen;
  }
  return open;
}

const Ending* ending_of(const Task& task, const Ref& ref) {
  const auto found = std::ranges::find(task.endings, ref, &Ending::ref);
  return found != task.endings.end() && found->has_arrived() ? &*found : nullptr;
}

bool is_item(const Fact& fact) {
  return std::holds_alternative<Started>(fact.change) || std::holds_alternative<Ended>(fact.change);
}

}  // namespace

ItemIndex Items::index_at(Position position) const {
  const auto is_before = [&](const Item& item) { return item.position < number(position); };
  return static_cast<ItemIndex>(std::ranges::partition_point(all, is_before) - all.begin());
}

struct ItemWriter::Input {
  Fact fact;  // Of an archival, only the task and the position.
  bool is_archival = false;
  Position reopened{};
};

void ItemWriter::add(Log& log, std::string_view lines, const Secrets& secrets) {
  if (newer_.size() >= tasks_held_) older_ = std::exchange(newer_, {});
  std::vector<Input> inputs;
  std::set<std::string> met;
  std::vector<std::string> forgotten;
  const auto need = [&](const std::string& task, bool is_new) {
    if (!recall(task) && met.insert(task).second && !is_new) forgotten.push_back(task);
  };
  std::uint64_t redactions = 0;
  while (!lines.empty()) {
    const Record record(take_line(lines));
    if (auto fact = to_fact(record)) {
      fact->time = std::min(fact->time, record.recorded());  // The clock may have been ahead.
      need(fact->task, record.version() == Version{1});
      inputs.push_back({std::move(*fact)});
      continue;
    }
    redactions += is_redaction(record) ? 1 : 0;
    for (const TaskNote& note : notes_in(record)) {
      if (!note.is_archival()) continue;
      need(note.task, /*is_new=*/false);
      inputs.push_back({Fact{.task = note.task, .position = record.position()}, /*is_archival=*/true});
    }
  }
  if (!forgotten.empty()) replay_streams(log, forgotten, inputs.front().fact.position - 1);
  for (Input& input : inputs) {
    if (const auto* ended = std::get_if<Ended>(&input.fact.change); ended != nullptr && ended->reopens)
      input.reopened = find_ending(log, input.fact.task, ended->reopens->ending);
  }
  items_.redactions += redactions;
  for (const Input& input : inputs) apply(input, secrets);
}

// Whether the task's state is held. It is then among the newer.
bool ItemWriter::recall(const std::string& task) {
  return newer_.contains(task) || newer_.insert(older_.extract(task)).inserted;
}

void ItemWriter::replay_streams(Log& log, const std::vector<std::string>& tasks, Position to) {
  constexpr std::size_t kStreamsInQuery = 50;  // So many of the longest ids are within kMaxQueryBytes.
  Replays replays;
  for (std::size_t first = 0; first < tasks.size(); first += kStreamsInQuery) {
    Query query{.to = to, .archive = ArchiveUse::kNone};
    for (const std::string& task :
         std::span(tasks).subspan(first, std::min(kStreamsInQuery, tasks.size() - first)))
      query.filter.query.push_back({.stream = task});
    for_each_record(log, query, [&](const Record& record) {
      const auto fact = to_fact(record);
      if (!fact) return;
      Replay& replay = replays[fact->task];
      if (!replay.backlog) replay.backlog = std::make_unique<ScratchState>();
      apply_fact(**replay.backlog, replay.task, *fact);
      if (!replay.first_item && is_item(*fact)) replay.first_item = items_.index_at(fact->position);
    });
  }
  newer_.merge(replays);
}

// 0 if it has yet to arrive from another store.
Position ItemWriter::find_ending(Log& log, const std::string& task, const Ref& ending) const {
  const auto held = newer_.find(task);
  if (const Ending* known = held != newer_.end() ? ending_of(held->second.task, ending) : nullptr)
    return known->position;
  Position position{};
  for_each_record(log, {.filter = {task}, .archive = ArchiveUse::kNone}, [&](const Record& record) {
    if (const auto fact = to_fact(record); fact && fact->ref == ending) position = fact->position;
  });
  return position;
}

void ItemWriter::apply(const Input& input, const Secrets& secrets) {
  const Fact& fact = input.fact;
  Replay& replay = newer_[fact.task];
  Task& task = replay.task;
  if (input.is_archival) {
    if (task.exists() && !task.is_active()) add_item(replay, input, Phase::kClosed, secrets);
    return;
  }
  if (!replay.backlog) replay.backlog = std::make_unique<ScratchState>();
  take_from_backlog(**replay.backlog, task, fact);
  std::map<Position, Phase> before = open_items_of(task);
  task = evolve(std::move(task), fact);
  std::map<Position, Phase> after = open_items_of(task);
  if (is_item(fact)) add_item(replay, input, before[fact.position] = after[fact.position], secrets);
  for (const auto& [position, phase] : before) after.try_emplace(position, Phase::kClosed);
  for (const auto& [position, phase] : after) {
    if (phase != before[position]) set_phase(position, phase, fact.position);
  }
  const auto* result = std::get_if<ResultWritten>(&fact.change);
  if (const Ending* repeated =
          result != nullptr && result->repeats ? ending_of(task, *result->repeats) : nullptr)
    items_.outside_texts.push_back({fact.position, fact.position, items_.index_at(repeated->position)});
  move_to_backlog(**replay.backlog, task);
  if (task.backlog.empty()) replay.backlog.reset();
}

void ItemWriter::add_item(Replay& replay, const Input& input, Phase phase, const Secrets& secrets) {
  const Fact& fact = input.fact;
  const auto index = static_cast<ItemIndex>(items_.all.size());
  if (!replay.first_item) replay.first_item = index;
  const std::int64_t second = std::chrono::floor<std::chrono::seconds>(fact.time).time_since_epoch().count();
  Item item{.position = number(fact.position) & Item::kNever,
            .closed = Item::kNever,
            .kind = ItemKind::kArchival,
            .first_phase = phase,
            .task = *replay.first_item,
            .second = static_cast<std::uint32_t>(std::clamp<std::int64_t>(second, 0, UINT32_MAX))};
  std::string team;
  if (const auto* ended = std::get_if<Ended>(&fact.change)) {
    const Ending* ending = ending_of(replay.task, fact.ref);
    team = ending != nullptr ? ending->team : ended->team.value_or("");
    item.kind = ended->reopens ? ItemKind::kReopening : ItemKind::kEnding;
    item.state = ended->state;
    item.agent_waits = is_of_waiting_agent(ended->alert);
  } else if (!input.is_archival) {
    team = replay.task.team();
    item.kind = ItemKind::kStart;
    item.state = std::get<Started>(fact.change).is_expected ? TaskState::kExpected : TaskState::kRunning;
  }
  item.team = team_number(secrets.mask(team), fact.position) & Item::kLastTeam;
  items_.all.push_back(item);
  if (input.reopened != Position{}) items_.outside_texts.push_back({fact.position, input.reopened, index});
}

void ItemWriter::set_phase(Position item, Phase phase, Position now) {
  const ItemIndex index = items_.index_at(item);
  Item& changed = items_.all.at(index);
  if (phase == Phase::kClosed) {
    changed.closed = number(now) & Item::kNever;
    return;
  }
  // An attempt that a later one replaced is running again once a process joins it.
  if (changed.closed != Item::kNever)
    items_.changes.push_back({Position{changed.closed}, index, Phase::kClosed});
  changed.closed = Item::kNever;
  items_.changes.push_back({now, index, phase});
}

std::uint64_t ItemWriter::team_number(const std::string& name, Position position) {
  const auto [known, is_new] = team_numbers_.try_emplace(name, items_.teams.size());
  if (is_new) items_.teams.push_back({name, position});
  return known->second;
}

}  // namespace donelog
