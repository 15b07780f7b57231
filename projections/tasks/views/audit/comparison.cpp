#include "projections/tasks/views/audit/comparison.h"

#include <deque>
#include <unordered_map>

#include "projections/tasks/views/audit/window.h"

namespace donelog {
namespace {

constexpr Duration kTimeToHandle = 1h;

struct Sighting {
  ComparedEnding ending;
  bool by_file = false;
  bool by_finish = false;
  bool awaits_handling = false;  // By the old system.
  bool is_unproven = false;
  std::string repeat;  // The digest of a result that repeats it, until a file turns out to have brought that.
  Sighting* earlier = nullptr;
};

struct Sightings {
  void add(const Fact& fact) {
    if (const auto* ended = std::get_if<Ended>(&fact.change)) return add(fact, *ended);
    const auto found = latest.find(fact.task);
    if (found == latest.end()) return;
    Sighting& sighting = *found->second;
    if (const auto* file = std::get_if<FileRead>(&fact.change)) add(sighting, *file);
    if (const auto* result = std::get_if<ResultWritten>(&fact.change); result != nullptr && result->repeats)
      sighting.by_finish = !std::exchange(sighting.repeat, result->sha256).empty() || sighting.by_finish;
  }

  void add(const Fact& fact, const Ended& ended) {
    if (ended.occasion != Occasion::kEnding) return;
    Sighting*& last = latest[fact.task];
    if (last == nullptr || !last->is_unproven) last = &all.emplace_back(Sighting{.earlier = last});
    const bool is_noticed = ended.state == TaskState::kDied || ended.state == TaskState::kCancelled ||
                            ended.state == TaskState::kUnknown;
    *last = {{{}, fact.task, fact.position, fact.time, ended.state},
             ended.file.has_value(),
             !ended.file && !is_noticed,
             debts::kWantingWake.contains(ended.pickup),
             ended.unproven.has_value(),
             {},
             last->earlier};
  }

  void add(Sighting& sighting, const FileRead& file) {
    if (sighting.repeat == file.sha256) sighting.repeat.clear();
    if (file.outcome == FileOutcome::kStale || file.outcome == FileOutcome::kQuarantined) return;
    if (file.kind == FileKind::kLedgerRow && file.outcome != FileOutcome::kInLedger) return;
    sighting.by_file = true;
    if (file.kind == FileKind::kEnding && file.outcome != FileOutcome::kInLedger) return;
    has_signs = true;
    for (Sighting* each = &sighting; each != nullptr && (each == &sighting || each->awaits_handling);
         each = each->earlier)
      each->awaits_handling = false;
  }

  std::deque<Sighting> all;
  std::unordered_map<std::string, Sighting*> latest;  // Of each task.
  bool has_signs = false;                             // The old system marks what it has handled.
};

Witness witness_of(const Sighting& sighting, bool has_signs, Time end) {
  const bool by_finish = sighting.by_finish || !sighting.repeat.empty();
  if (!sighting.by_file) return by_finish ? Witness::kOnlyFinish : Witness::kMissed;
  if (has_signs && sighting.awaits_handling && sighting.ending.time + kTimeToHandle < end)
    return Witness::kMissed;
  return by_finish ? Witness::kBoth : Witness::kOnlyFile;
}

}  // namespace

Comparison compare(Log& log, const AuditQuery& query, const std::function<void(const ComparedEnding&)>& list,
                   const Progress& progress) {
  const Window window = window_of(log, query);
  Sightings sightings;
  replay(
      log, window, query.team, [&](const Fact& fact, Time /*recorded*/) { sightings.add(fact); }, progress);
  std::array<std::uint64_t, names_of(Witness{}).size()> counts{};
  for (Sighting& sighting : sightings.all) {
    sighting.ending.kind = witness_of(sighting, sightings.has_signs, window.last->recorded);
    if (++counts.at(static_cast<std::size_t>(sighting.ending.kind)) <= query.limit.value_or(UINT64_MAX))
      list(sighting.ending);
  }
  return {counts[0], counts[1], counts[2], counts[3]};
}

}  // namespace donelog
