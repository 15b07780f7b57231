// A process that the owner cannot see is unknown, never dead.

#include <csignal>

#include "tests/cli/lifecycle.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class Containers : public LifecycleTest {
 protected:
  void SetUp() override {
    if (!can_unshare()) GTEST_SKIP() << "This machine has no user namespaces.";
    // As LXC and systemd-nspawn do.
    write_file(box / "boot", R"sh(
      cat /proc/sys/kernel/random/uuid >"id$$" && mount --bind "id$$" /proc/sys/kernel/random/boot_id && rm "id$$" &&
      exec "$@")sh");
  }

  static std::string container(const std::string& command) {
    return "unshare -Urmpf --mount-proc bash boot " + command;
  }
  Process in_background(const std::string& script) const { return box.spawn({"/bin/bash", "-c", script}); }
  bool appears(const std::string& file) const {
    return eventually([&] { return !contents_of(box / file).empty(); });
  }
  // A new owner looks at every process before it serves.
  std::string state_after_restart(const std::string& task = "t") const {
    box.kill_owner();
    return state(task);
  }

  const std::string kHeld = "sh -c 'echo >started; until [ -e go ]; do sleep 0.02; done'";
};

TEST_F(Containers, ABootIdOfItsOwnIsNoReboot) {
  box.ok({"emit", "note", "s"});
  Process run = in_background(container("donelog run t --finish-on-exit -- " + kHeld));
  ASSERT_TRUE(appears("started"));
  EXPECT_EQ(state_after_restart(), "running");
  EXPECT_THAT(box.run({"why", "t"}).out, HasSubstr("unwatched"));
  write_file(box / "go", "");
  EXPECT_EQ(run.wait().status, 0);
  EXPECT_EQ(state(), "done");
  EXPECT_EQ(count("task.died"), 0);
}

TEST_F(Containers, AnOwnerInsideJudgesNeitherTheHostNorAnotherContainer) {
  Process executor = sleeper();
  box.ok({"start", "host", "--pid", std::to_string(executor.pid())});
  box.ok({"stop"});
  const Process other = in_background(container("donelog run other -- " + kHeld));
  ASSERT_TRUE(appears("started"));
  box.kill_owner();
  const Result inside = box.shell(container("donelog status host other --json"));
  EXPECT_EQ(inside.column("state"), (Words{"running", "running"})) << inside;
  executor.signal(SIGKILL);
  EXPECT_TRUE(becomes("died", "host"));
  EXPECT_EQ(state("other"), "running");
}

TEST_F(Containers, AProcessThatCanBeSeenIsWatchedWhateverItsBootIdOrClock) {
  Words places = {"unshare -Urm bash boot ",
                  "unshare -Urm sh -c 'mount -t tmpfs none /proc/sys && exec \"$@\"' - "};
  if (box.shell("unshare -UrTf true").status == 0) places.emplace_back("unshare -UrTf --boottime 86400 ");
  for (const std::string& place : places) {
    SCOPED_TRACE(place);
    Process executor = sleeper();
    const std::string pid = std::to_string(executor.pid());
    const std::string outer = "outer" + pid;
    const std::string inner = "inner" + pid;
    box.ok({"start", outer, "--pid", pid});
    ASSERT_EQ(box.shell(fmt::format("{}donelog start {} --pid {}", place, inner, pid)).status, 0);
    box.kill_owner();
    EXPECT_EQ(box.shell(fmt::format("{}donelog status {} {} --json", place, outer, inner)).column("state"),
              (Words{"running", "running"}));
    EXPECT_EQ(state_after_restart(inner), "running");
    executor.signal(SIGKILL);
    EXPECT_TRUE(becomes("died", outer));
    EXPECT_TRUE(becomes("died", inner));
    EXPECT_THAT(status(outer)["reason"].string(), Not(HasSubstr("restarted")));
  }
}

// A shell named init, and a machine id, stand in for a container that boots a system.
TEST_F(Containers, TheRestartOfAWholeSystemIsNoticedInsideIt) {
  if (contents_of("/etc/machine-id").empty()) GTEST_SKIP() << "This machine has no /etc/machine-id to cover.";
  ASSERT_EQ(box.shell("cp /bin/bash init").status, 0);
  const auto system = [&](char machine, const std::string& script) {
    write_file(box / "machine", std::string(32, machine));
    return container("./init -c " +
                     shell_word("mount --bind machine /etc/machine-id && " + script + "; true"));
  };
  // It stays up, so that no later container is given its namespace's inode.
  const Process first = in_background(system('a', "donelog start t --pid 1 && donelog stop && " + kHeld));
  ASSERT_TRUE(appears("started"));
  EXPECT_EQ(box.shell(system('b', "donelog status t --json")).column("state"), Words{"running"});
  EXPECT_THAT(box.shell(system('a', "donelog status t --json")).out, HasSubstr("restarted"));
}

}  // namespace
}  // namespace donelog::testing
