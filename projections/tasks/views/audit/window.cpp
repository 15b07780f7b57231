#include "projections/tasks/views/audit/window.h"

#include <set>

#include <fmt/format.h>

#include "engine/log/moment.h"

namespace donelog {
namespace {

constexpr std::uint64_t kRecordsPerProgress = 4096;

void each_fact(Log& log, const Window& window, const Filter& filter,
               const std::function<void(const Fact&, Time)>& visit, const Progress& progress) {
  if (!window.first || !window.last) return;
  const Position from = window.first->position;
  const Position to = window.last->position;
  std::uint64_t records = 0;
  for_each_record(
      log, {.filter = filter, .from = from, .to = to, .corrected = true, .archive = ArchiveUse::kNone},
      [&](const Record& record) {
        if (records++ % kRecordsPerProgress == 0)
          progress("Replaying", number(record.position()) - number(from), number(to) - number(from) + 1);
        auto fact = to_fact(record);
        if (!fact) return;
        fact->time = std::min(fact->time, record.recorded());  // The clock may have been ahead.
        visit(*fact, record.recorded());
      });
}

// An ending that 0.1.0 recorded has its team in its start alone.
std::string team_of(Log& log, const Fact& ending) {
  constexpr std::uint64_t kStartsLookedAt = 16;
  const auto& ended = std::get<Ended>(ending.change);
  std::string team = ended.team.value_or("");
  if (ended.team || !ended.start) return team;
  for_each_record(log,
                  {.filter = {ending.task, {"task.started"}},
                   .to = ending.position,
                   .last = kStartsLookedAt,
                   .archive = ArchiveUse::kNone},
                  [&](const Record& record) {
                    if (const auto start = to_fact(record); start && start->ref == ended.start)
                      team = std::get<Started>(start->change).team;
                  });
  return team;
}

}  // namespace

Window window_of(Log& log, const AuditQuery& query) {
  if (query.since && query.until && *query.since > *query.until) {
    throw Error(Code::kInvalid,
                fmt::format("the window ends at {}, before it begins at {}", format_time(*query.until),
                            format_time(*query.since)),
                "Swap since and until.");
  }
  const Moment last = query.until ? moment_at(log, *query.until) : moment_at(log, log.head());
  const Position before = query.since ? moment_at(log, *query.since - Duration(1)).position : Position{};
  return before >= last.position ? Window{} : Window{moment_at(log, before + 1), last};
}

void replay(Log& log, const Window& window, std::span<const std::string> teams,
            const std::function<void(const Fact&, Time recorded)>& visit, const Progress& progress) {
  if (teams.empty()) return each_fact(log, window, task_events(), visit, progress);
  // Another store's facts about an ending may come before it, so the endings are found first.
  std::set<Ref> endings;
  std::set<std::string> tasks;
  Filter opening;
  for (const char* type : Ended::kTypes) opening.types.push_back(fmt::format("task.{}", type));
  each_fact(
      log, window, opening,
      [&](const Fact& fact, Time /*recorded*/) {
        if (!is_among(team_of(log, fact), teams)) return;
        endings.insert(fact.ref);
        tasks.insert(fact.task);
      },
      progress);
  each_fact(
      log, window, task_events(),
      [&](Fact fact, Time recorded) {
        if (!tasks.contains(fact.task) ||
            (std::holds_alternative<Ended>(fact.change) && !endings.contains(fact.ref)))
          return;
        if (auto* moved = std::get_if<Moved>(&fact.change)) {
          std::erase_if(moved->endings, [&](const Ref& ending) { return !endings.contains(ending); });
          if (moved->endings.empty()) return;
        }
        visit(fact, recorded);
      },
      progress);
}

}  // namespace donelog
