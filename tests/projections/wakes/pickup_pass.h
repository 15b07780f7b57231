#pragma once

#include <gtest/gtest.h>

#include "engine/store/store.h"
#include "projections/wakes/runner/runner.h"
#include "tests/projections/owner_services.h"
#include "tests/support/scratch.h"

namespace donelog::testing {

// A stand-in for the way to the collector.
struct ScriptedSender final : Sender {
  Sent send(const Wake& wake, const std::string& /*prompt*/, const Keys& /*keys*/) override {
    wakes.push_back(wake);
    if (during) during();
    return {.outcome = outcome, .detail = "scripted"};
  }

  Outcome outcome = Outcome::kSent;
  std::function<void()> during;
  std::vector<Wake> wakes;
};

// A real store and real rules, with a fake clock.
struct PickupPass : ::testing::Test {
  PickupPass() { write_file(settings.enable_file, "enabled\n"); }

  void end(const std::string& task) { tasks.finish({.task = task, .state = TaskState::kFailed}); }
  Pickup pickup_of(const std::string& task) { return tasks.query({.tasks = {task}}).tasks.at(0).pickup; }

  Runner runner_on(Wakes& through) {
    return {through, sender, settings, [this](std::span<const Verdict> verdicts) {
              for (const Verdict& verdict : verdicts) {
                said.push_back(std::string(name_of(verdict.verdict)) + " " + verdict.task);
                reason = verdict.reason;
              }
            }};
  }
  // A new runner's pass, `step` from now.
  Pass pass(Duration step = 0s) {
    clock.advance(step);
    said.clear();
    return runner_on(tasks).pass();
  }

  Scratch scratch;
  FakeClock clock;
  Store store{scratch / "store", clock};
  OwnerServices tasks{store.log(), store.state(), clock};
  ScriptedSender sender;
  PickupSettings settings{.store = scratch / "store", .enable_file = scratch / "enabled"};
  std::vector<std::string> said;
  std::string reason;  // Of the newest verdict.
};

}  // namespace donelog::testing
