#pragma once

// The checks of `doctor`. None of them changes a setting or creates a store.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/client/args/invocation.h"
#include "engine/subscription/cursors.h"
#include "projections/tasks/views/summary.h"

namespace donelog::cli {

// Prints findings as they are made.
class Checkup {
 public:
  explicit Checkup(Invocation& call) : call_(call) {}

  Invocation& call() const { return call_; }
  const std::string& store() const { return call_.store(); }
  // Each asks the owner the first time.
  const Summary& summary();
  const std::vector<CursorStatus>& cursors();

  // `donelog WORDS --store STORE`.
  std::string command(const std::vector<std::string>& words) const;
  // The same, to run on in the background. Its output goes to a log in the store that is named for it.
  std::string detached_command(const std::vector<std::string>& words) const;

  // `message` is whole sentences. `advice` leads up to `command`, which is for a shell, and has no last stop.
  void pass(std::string_view check, const std::string& message);
  void fail(std::string_view check, const std::string& message, const std::string& advice,
            const std::string& command);

  std::size_t failures() const { return failures_; }

 private:
  Invocation& call_;
  std::size_t failures_ = 0;
  std::optional<Summary> summary_;
  std::optional<std::vector<CursorStatus>> cursors_;
};

// A clause, such as an error's message, as a sentence.
std::string sentence(std::string_view clause);
// The command that opens a file, at a line if one is given.
std::string edit_command(const std::string& path, std::optional<std::uint64_t> line = {});

enum class StoreState {
  kAbsent,
  kForeign,  // It is another user's, so no owner was started.
  kOutOfReach,
  kDamaged,
  kBackup,
  kOpen,  // Its owner answers, though it may be unable to write.
};

// Permissions, free space and the store's health.
StoreState check_store(Checkup& checkup);
// Returns whether the store needs wakes. One that holds only an application's events does not.
bool check_use(Checkup& checkup);
// Settings and the key. If the store `sends`, also the sender, the enable file, the runner and systemd.
void check_setup(Checkup& checkup, bool sends);

// The URL of one `notify` setting. It sends nothing.
void check_notices(Checkup& checkup, const std::string& setting);
// The hooks that `init` put in the agents' settings.
void check_hooks(Checkup& checkup);
// Saved endings, parked records and uncertain wakes.
void check_unrecorded(Checkup& checkup);
void check_parked(Checkup& checkup);
void check_uncertain(Checkup& checkup);
// Endings that have been open too long.
void check_neglect(Checkup& checkup);
// Returns whether wakes are this store's to send, now or once the finding is mended.
bool check_fleet(Checkup& checkup);

// The routine work of the owner, a store that is not where it was written, and two with one id. It says
// nothing if all is well.
void check_care(Checkup& checkup);

// Whether the log is dated after now.
void check_clock(Checkup& checkup);

// The relay's connection and lag, if one runs or the store is in a fleet.
void check_relay(Checkup& checkup);

inline constexpr const char* kRunnerService = "donelog-pickup.service";

// The runner's unit and lingering, where this user has a systemd.
class Systemd {
 public:
  explicit Systemd(const std::string& store);

  // The command that starts this store's runner as a unit, if there is one that is not running.
  std::optional<std::string> start_command() const;
  // Whether systemd answers, whether it has a unit for a runner, and whether that is the service of this
  // store.
  bool is_usable() const { return is_present_ && trouble_.empty(); }
  bool has_unit() const { return unit_.is_loaded; }
  bool has_own_service() const { return unit_.is_loaded && serves_store_ && unit_.name == kRunnerService; }

  void check(Checkup& checkup, bool has_runner) const;

 private:
  struct Unit {
    std::string name;
    bool is_loaded = false;
    bool is_active = false;
    bool is_enabled = false;
    std::string environment;
  };
  Unit describe(const std::string& name);
  void check_unit(Checkup& checkup, bool has_runner) const;

  bool is_present_;
  std::string trouble_;  // Why systemctl gave no answer.
  Unit unit_;            // The service, or the timer if that is in use.
  std::string service_;  // What runs `pickup` for it.
  bool serves_store_ = false;
};

}  // namespace donelog::cli
