#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "engine/store/store.h"
#include "engine/subscription/local_cursors.h"
#include "tests/projections/owner_services.h"
#include "tests/simulation/ledger.h"
#include "tests/simulation/machine.h"
#include "tests/simulation/simulation.h"
#include "tests/support/scratch.h"

namespace donelog::simulation {

// What donelogd holds.
struct Owner {
  Owner(const std::string& folder, const Clock& clock, const StoreOptions& options)
      : store(folder, clock, options),
        tasks(store.log(), store.state(), clock),
        cursors(store.log(), store.state(), clock) {}

  Store store;
  testing::OwnerServices tasks;
  LocalCursors cursors;
};

// What the one watcher has done and been told.
struct Watcher {
  static constexpr const char* kCursor = "watcher";
  bool has_cursor = false;
  std::set<Position> handled;
  std::set<Position> parked;  // Less those that it has asked to retry.
};

// An owner on a machine. Whenever that goes down, the owner is started again and every promise is checked.
class World {
 public:
  World(std::uint64_t seed, Tally& its_tally);

  using Request = std::function<void(Owner&)>;
  // Returns whether the owner answered. If not, the request may have taken effect.
  // An error that no fault explains is a Violation.
  bool ask(const Request& request);
  // Repeats it until the owner answers.
  void insist(const Request& request);

  // Plans a fault within so many file operations.
  void plan_fault(std::uint64_t within);
  void crash(Fault fault);
  // Ends any owner, in good order unless a fault cuts in, and starts another.
  void start_owner();
  // From now on the machine works.
  void calm();
  bool is_calm() const { return is_calm_; }
  void check();
  // No file holds what a stub once did.
  void check_erasures();

  testing::Scratch folder;
  testing::FakeClock clock;
  Machine machine;
  Dice& dice = machine.dice();
  Ledger ledger;
  Watcher watcher;
  Tally& tally;

 private:
  void check_cursor();

  StoreOptions options_;
  std::optional<Owner> owner_;
  std::uint64_t quiet_refusals_ = 0;
  bool is_calm_ = false;
  bool started_blind_ = false;
};

}  // namespace donelog::simulation
