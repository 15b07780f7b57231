#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <csignal>
#include <cstddef>

#include <gmock/gmock.h>

#include "cli/protocol/fleet_routes.h"
#include "cli/protocol/local_connection.h"
#include "projections/wakes/runner/heartbeat.h"
#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// A stand-in for systemd's end of the notify protocol.
class NotifySocket {
 public:
  explicit NotifySocket(std::string name) : name_(std::move(name)) {
    sockaddr_un address{.sun_family = AF_UNIX};
    const std::size_t size = name_.copy(address.sun_path, sizeof address.sun_path);
    if (name_.starts_with('@')) address.sun_path[0] = '\0';
    if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address),
             static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + size)) != 0) {
      throw system_error("cannot bind " + name_);
    }
  }

  Launch launch() const { return {.env = {{"NOTIFY_SOCKET", name_}, {"WATCHDOG_USEC", "30000"}}}; }

  // Empty if no message comes in time.
  std::string next(Duration limit = 30s) const {
    pollfd wanted{.fd = socket_.get(), .events = POLLIN};
    if (poll(&wanted, 1, static_cast<int>(limit / 1ms)) <= 0) return "";
    std::array<char, 256> message{};
    return {message.data(), static_cast<std::size_t>(recv(socket_.get(), message.data(), message.size(), 0))};
  }

  // More than the socket's queue and one period could hold.
  void expect_pings() const {
    for (int i = 0; i < 30; ++i) ASSERT_EQ(next(), "WATCHDOG=1");
  }

 private:
  std::string name_;
  Fd socket_{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
};

struct Service : ::testing::Test {
  Service() { box.write_in_store("pickup.enabled", "enabled\n"); }
  RunnerHealth health() const { return runner_health(box.store(), SystemClock().now()); }

  Sandbox box;
};

TEST_F(Service, NotifiesWhileIdleAndThroughALongSend) {
  for (const std::string& name : {box / "notify", "@" + box.path()}) {
    SCOPED_TRACE(name);
    box.shell("rm -f go environment");
    const NotifySocket systemd(name);
    Process runner =
        box.start({"pickup", "--", "sh", "-c", "env >environment; until [ -e go ]; do sleep 0.02; done"},
                  systemd.launch());
    ASSERT_EQ(systemd.next(), "READY=1");
    systemd.expect_pings();

    box.ok({"finish", name.starts_with('@') ? "a" : "b", "done"});
    ASSERT_TRUE(eventually([&] { return !contents_of(box / "environment").empty(); }));
    while (!systemd.next(0s).empty()) continue;
    systemd.expect_pings();
    EXPECT_THAT(contents_of(box / "environment"), Not(HasSubstr("NOTIFY_SOCKET")));
    EXPECT_THAT(contents_of(box / "environment"), Not(HasSubstr("WATCHDOG")));

    runner.signal(SIGTERM);
    EXPECT_TRUE(eventually([&] { return systemd.next() == "STOPPING=1"; }));
    write_file(box / "go", "");
    EXPECT_THAT(runner.wait().out, HasSubstr("WAKE_SENT"));
  }
}

TEST_F(Service, StopsFeedingTheWatchdogWhileItIsStuck) {
  box.ok({"finish", "a", "done"});
  const pid_t owner = box.owner().value();
  kill(owner, SIGSTOP);
  const NotifySocket systemd(box / "notify");
  const Process runner = box.start({"pickup", "--", "true"}, systemd.launch());
  ASSERT_EQ(systemd.next(), "READY=1");
  EXPECT_TRUE(eventually([&] { return systemd.next(500ms).empty(); }, 20s));
  kill(owner, SIGCONT);
  systemd.expect_pings();
}

TEST_F(Service, ARunnerIsAliveWhileItsProcessIsAndADryRunIsNot) {
  box.ok({"finish", "a", "done"});
  box.ok({"finish", "b", "done"});
  box.ok({"pickup", "--dry-run"});
  EXPECT_FALSE(health().last_seen);

  Process runner = box.start({"pickup", "--batch", "1", "--wakes-per-hour", "1", "--", "true"});
  ASSERT_TRUE(eventually([&] { return health().capped_until.has_value(); }));
  EXPECT_TRUE(health().alive);
  runner.signal(SIGKILL);
  runner.wait();
  EXPECT_FALSE(health().alive);

  box.ok({"pickup", "--once", "--enable-file", "other", "--", "true"});
  EXPECT_TRUE(health().alive);
  EXPECT_THAT(health().why_off.value(), HasSubstr(box / "other"));
}

TEST_F(Service, TheUnitsVerifyAndTheirCommandsRun) {
  if (box.shell("command -v systemd-analyze").status != 0) GTEST_SKIP() << "systemd-analyze is not installed";
  const Launch launch{.env = {{"UNITS", source_path("tools/systemd")}, {"XDG_RUNTIME_DIR", box.path()}}};
  const Result verified = box.shell(R"sh(mkdir -p .local/bin && ln -s "$(command -v donelog)" .local/bin &&
                                         systemd-analyze --user verify --man=no "$UNITS"/*)sh",
                                    launch);
  EXPECT_EQ(verified.status, 0) << verified;
  // A mistyped setting is only a warning.
  EXPECT_THAT(verified.out + verified.err, Not(HasSubstr("donelog-")));

  box.write_in_store("donelog.conf", "[relay]\nurl = nats://127.0.0.1\n[serve]\nlisten = 127.0.0.1:0\n");
  const Result ran = box.shell(R"sh(sed -n 's/^ExecStart=%h\(.*\)/.\1 --dry-run/p' "$UNITS"/*.service |
      sed 's/serve --dry-run/serve | { read -r url \&\& donelog stop; }/' | bash -exo pipefail)sh",
                               launch);
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_THAT(ran.err, HasSubstr("pickup --once"));
}

// The test plays the relay.
TEST(FleetRunner, StandsByUntilItsMachineIsChosen) {
  const Sandbox box;
  box.ok({"finish", "t", "done"});
  EXPECT_THAT(box.run({"status"}).out + box.run({"inbox"}).out, Not(HasSubstr("MACHINE")));
  EXPECT_EQ(box.run({"sender", "alpha"}).status, 3);
  LocalConnection connection(box.store(), IfMissing::kRefuse);
  ask(connection, kJoinRoute, {"agents", "alpha"});
  for (const char* command : {"status", "inbox"})
    EXPECT_THAT(box.run({command}).out, ::testing::ContainsRegex("MACHINE.*alpha"));
  for (const Words& command : {Words{"why", "t"}, Words{"hook"}, Words{"sender"}, Words{"doctor"}})
    EXPECT_THAT(box.run(command).out, HasSubstr("no machine has been chosen"));

  EXPECT_THAT(box.run({"metrics"}).out, HasSubstr(R"(donelog_fleet_sender{state="none"} 1)"));

  box.write_in_store("pickup.enabled", "enabled\n");
  EXPECT_THAT(box.ok({"pickup", "--once", "--", "false"}).out, HasSubstr("NOOP_NOT_SENDER"));
  const Process runner = box.start({"pickup", "--", "tee", box / "wake"});
  box.ok({"sender", "alpha"});
  EXPECT_TRUE(eventually([&] {
    return runner_health(box.store(), SystemClock().now())
        .standby.value_or("")
        .ends_with("read its claim back");
  }));
  const Json claim = box.records().back()["event"];
  ask(connection, kCaughtUpRoute, {claim["source"].string(), claim["id"].string()});
  EXPECT_TRUE(eventually(
      [&] { return contents_of(box / "wake").find(R"("machine":"alpha")") != std::string::npos; }));
}

}  // namespace
}  // namespace donelog::testing
