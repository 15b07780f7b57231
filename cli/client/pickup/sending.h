#pragma once

// The parts of `pickup` that face other programs: the sender, and those who ask whether the runner is alive.

#include <memory>
#include <optional>
#include <stop_token>

#include "cli/client/args/invocation.h"
#include "engine/process/service_notifier.h"
#include "projections/wakes/runner/heartbeat.h"
#include "projections/wakes/runner/runner.h"

namespace donelog::cli {

// The one of kSenderKeys that the flags and settings of `pickup` choose. Empty if they choose none. Throws
// kInvalid if they choose two.
std::string_view sender_key(const Invocation& call);
// What that sender runs.
std::string sender_program(const Invocation& call);

// Throws kInvalid if there is none, unless other collectors have work, or sending is off and there is
// something to report. `clock` must outlive the result.
std::unique_ptr<Sender> sender_of(const Invocation& call, const PickupSettings& settings, const Clock& clock,
                                  Complaint on_complaint);

// Shows a runner as alive, in the store and to systemd, for as long as it exists.
class RunnerMonitor final : public Monitor {
 public:
  RunnerMonitor(const PickupSettings& settings, const Sender& sender, bool once, const Clock& clock,
                ServiceNotifier& notifier, const std::stop_token& stop);
  ~RunnerMonitor() override { notifier_.stopping(); }

  void expect(Duration allowance) override {
    notifier_.expect(allowance);
    heartbeat_.expect(allowance);
  }
  void passed(const Pass& pass) override {
    heartbeat_.after_pass(pass.sent + pass.unsent > 0, pass.capped_until, pass.standby);
  }

 private:
  ServiceNotifier& notifier_;
  Heartbeat heartbeat_;
  std::stop_callback<std::function<void()>> on_stop_;
};

}  // namespace donelog::cli
