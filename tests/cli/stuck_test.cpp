// A runner or a relay that exists, but gets nowhere.

#include <csignal>

#include "projections/fleet/relay/health.h"
#include "projections/wakes/runner/heartbeat.h"
#include "tests/cli/lifecycle.h"
#include "tests/cli/nats.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;

class Stuck : public LifecycleTest {
 protected:
  void SetUp() override { box.write_in_store("pickup.enabled", "enabled\n"); }

  RunnerHealth health(Duration later = {}) const {
    return runner_health(box.store(), SystemClock().now() + later);
  }
  bool sends(const Process& runner) const {
    return eventually([&] { return runner.out().find("WAKE_SENT") != std::string::npos; });
  }
};

TEST_F(Stuck, AFrozenRunnerIsReportedEverywhereUntilItGoesOn) {
  box.ok({"finish", "first", "done"});
  const Process runner = box.start({"pickup", "--", "tee", "-a", "wakes"});
  ASSERT_TRUE(sends(runner));
  runner.signal(SIGSTOP);
  box.ok({"finish", "second", "failed"});
  ASSERT_TRUE(eventually([&] { return health().stuck == runner.pid(); }));

  const std::string words = fmt::format("the runner (pid {}) is stuck", runner.pid());
  for (const Words& command : {Words{"doctor"}, Words{"inbox"}, Words{"why", "second"}, Words{"hook"}}) {
    const Result result = box.run(command);
    EXPECT_THAT(result.out + result.err, HasSubstr(words)) << command[0];
  }
  const std::string metrics = box.run({"metrics"}).out;
  EXPECT_THAT(metrics, HasSubstr("\ndonelog_runner_up 0\n"));
  const std::string age = "\ndonelog_runner_heartbeat_age_seconds ";
  EXPECT_GE(std::stod(metrics.substr(metrics.find(age) + age.size())), 5);

  runner.signal(SIGCONT);
  EXPECT_TRUE(eventually([&] { return contents_of(box / "wakes").find("second") != std::string::npos; }));
  EXPECT_TRUE(eventually([&] { return !health().stuck; }));
}

TEST_F(Stuck, AFrozenRunnerThatHoldsTheLockHoldsUpAHealthyOne) {
  box.ok({"finish", "first", "done"});
  const Process frozen = box.start({"pickup", "--", "sh", "-c", "kill -STOP $PPID; echo >sending"});
  ASSERT_TRUE(eventually([&] { return !contents_of(box / "sending").empty(); }));
  const Process waiting = box.start({"pickup", "--", "true"});
  ASSERT_TRUE(eventually([&] { return !contents_of(box.store() + "/pickup.runners/1").empty(); }));
  EXPECT_TRUE(eventually([&] { return health().stuck == frozen.pid(); }));
  frozen.signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return !health().stuck; }));
  EXPECT_TRUE(health().alive);
}

TEST_F(Stuck, AKilledRunnerWasLastSeenWhileItIdled) {
  Process runner = box.start({"pickup", "--", "true"});
  ASSERT_TRUE(eventually([&] { return health().alive && health(1h).stuck; }));
  // Asked an hour from now, the answer is the time of the latest pulse.
  const Time later = SystemClock().now() + 500ms;
  ASSERT_TRUE(eventually([&] { return health(1h).last_seen > later; }));
  runner.signal(SIGKILL);
  runner.wait();
  EXPECT_FALSE(health().alive);
  EXPECT_GT(health().last_seen, later);
}

TEST_F(Stuck, AHeartbeatFromAClockThatWasAheadHidesNoLaterOne) {
  FakeClock ahead;
  ahead.advance(SystemClock().now() - ahead.now() + 24h * 365);
  {
    const Heartbeat first(box.store(), {.once = true}, ahead);
    const Heartbeat second(box.store(), {.once = true}, ahead);
  }
  EXPECT_FALSE(health().alive);
  EXPECT_FALSE(health().last_seen);
  box.ok({"finish", "t", "done"});
  EXPECT_THAT(box.run({"doctor"}).out, HasSubstr("while the clock was ahead"));
  box.ok({"pickup", "--once", "--", "true"});
  EXPECT_LE(health().last_seen.value(), SystemClock().now());
}

TEST_F(Stuck, AFrozenRelayIsReported) {
  const NatsServer never_started;
  const Process relay = box.start({"relay", "--fleet", "agents", never_started.url()});
  ASSERT_TRUE(eventually([&] { return relay::relay_health(box.store()).link != relay::Link::kStopped; }));
  ASSERT_TRUE(eventually([&] { return !relay.err().empty(); }));
  relay.signal(SIGSTOP);
  ASSERT_TRUE(eventually([&] { return relay::relay_health(box.store()).stuck == relay.pid(); }));
  EXPECT_THAT(box.run({"doctor"}).out, HasSubstr(fmt::format("The relay (pid {}) is stuck", relay.pid())));
  relay.signal(SIGCONT);
  EXPECT_TRUE(eventually([&] { return !relay::relay_health(box.store()).stuck; }));
}

}  // namespace
}  // namespace donelog::testing
