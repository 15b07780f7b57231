#include "tests/simulation/world.h"

#include <array>

#include "tests/simulation/file_system.h"

namespace donelog::simulation {
namespace {

constexpr std::uint64_t kOperationsInAStart = 70;

// Takes a replay, away from the failing disk.
struct MemoryState final : StateStore {
  std::optional<std::string> get(std::string_view key) override {
    const auto found = entries.find(key);
    return found == entries.end() ? std::nullopt : found->second;
  }
  void scan(std::string_view prefix, std::string_view from, const EntrySink& sink) override {
    for (auto at = entries.lower_bound(std::max(prefix, from));
         at != entries.end() && at->first.starts_with(prefix); ++at) {
      if (at->second && !sink(at->first, *at->second)) return;
    }
  }
  void write(const Changes& changes, Durability /*durability*/) override {
    for (const auto& [key, value] : changes) entries[key] = value;
  }
  void erase_all(std::string_view prefix) override {
    std::erase_if(entries, [&](const auto& entry) { return entry.first.starts_with(prefix); });
  }

  Changes entries;
};

}  // namespace

World::World(std::uint64_t seed, Tally& its_tally)
    : machine(seed),
      tally(its_tally),
      options_{.env = &machine.env(), .segment_records = 3 + dice.below(20)} {
  machine.disk().make_folders(folder / "archive");
  start_owner();
}

void World::plan_fault(std::uint64_t within) {
  static constexpr std::array kFaults{Fault::kError,    Fault::kError,    Fault::kFull,
                                      Fault::kBroken,   Fault::kKill,     Fault::kKill,
                                      Fault::kPowerCut, Fault::kPowerCut, Fault::kPowerCut};
  if (is_calm_) return;
  const Fault fault = dice.pick(kFaults);
  machine.plan(fault, dice.below(fault == Fault::kError ? 2 * within : within));
}

void World::crash(Fault fault) {
  machine.strike(fault);
  start_owner();
}

void World::calm() {
  is_calm_ = true;
  machine.heal();
}

void World::start_owner() {
  for (;;) {
    owner_.reset();
    if (machine.is_down()) ++(machine.in_force() == Fault::kKill ? tally.kills : tally.power_cuts);
    machine.restart();
    if (dice.one_in(3)) plan_fault(dice.one_in(3) ? 3 : kOperationsInAStart);
    const std::uint64_t strikes = machine.strikes();
    const auto error = testing::error_of([&] { owner_.emplace(folder.path(), clock, options_); });
    if (machine.is_down()) continue;
    const bool was_struck = machine.strikes() > strikes;
    if (error) {
      require(error->code() == Code::kUnavailable && was_struck, "the store does not open", error->what());
      continue;
    }
    // Where nothing can be synced, the last owner's last write is shown, though a power cut may take it back.
    started_blind_ = machine.in_force() == Fault::kBroken;
    check();
    if (!was_struck) check_erasures();
    return;
  }
}

bool World::ask(const Request& request) {
  if (machine.in_force() && dice.one_in(3)) machine.heal();
  const std::uint64_t strikes = machine.strikes();
  const auto error = testing::error_of([&] { request(*owner_); });
  if (machine.is_down()) {
    start_owner();
    return false;
  }
  if (!error || machine.strikes() > strikes) quiet_refusals_ = 0;
  if (!error) return true;
  machine.note("refused", error->what());
  require(error->code() == Code::kUnavailable, "a request failed", error->what());
  // The failure of a background job comes to light at the next write.
  require(machine.strikes() > strikes || (strikes > 0 && ++quiet_refusals_ == 1),
          "a request failed on a disk that works", error->what());
  ++tally.refusals;
  return false;
}

void World::insist(const Request& request) {
  while (!ask(request)) machine.note("again");
}

void World::check() {
  machine.note("check");
  machine.unharmed([&] {
    ledger.check_log(owner_->store, /*remember=*/!started_blind_);
    MemoryState scratch;
    owner_->tasks.verify(scratch, no_progress);
    ledger.check_inbox(owner_->tasks);
    ledger.check_wakes();
    if (watcher.has_cursor) check_cursor();
  });
}

void World::check_erasures() {
  // As the owner does soon after its start.
  machine.unharmed([&] { owner_->store.settle_archive(); });
  const auto file = file_holding(machine, folder.path(), ledger.erased_secrets());
  require(!file, "a file holds what was redacted", file.value_or(""));
}

void World::check_cursor() {
  const CursorStatus status = owner_->cursors.list().at(0);
  std::set<Position> parked;
  for (const Parked& one : owner_->cursors.parked(Watcher::kCursor, {}, UINT32_MAX))
    parked.insert(one.position);
  require(status.parked == parked.size(), "the cursor miscounts what is parked");
  for (const Position position : watcher.parked)
    require(parked.contains(position), "a parked record is lost", position);
  for (const Position position : ledger.notes()) {
    require(position > status.position || watcher.handled.contains(position) || parked.contains(position),
            "the cursor has skipped a record", position);
  }
}

}  // namespace donelog::simulation
