// An owner inherits its starter's sandbox. These tests start one from inside real ones.

#include <csignal>
#include <set>

#include "tests/cli/lifecycle.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// A prefix that runs a command after `setup`, in a shell of its own.
std::string after(const std::string& setup) {
  return "bash -c " + shell_word(setup + R"( && exec "$@")") + " - ";
}

const std::string kReadOnly = "bwrap --ro-bind / / --proc /proc --dev /dev ";  // /dev/shm is private too.
const std::string kOwnPids = "bwrap --dev-bind / / --unshare-pid --proc /proc ";

class Confined : public LifecycleTest {
 protected:
  void SetUp() override {
    write_file(box / "big", '"' + std::string(400'000, 'x') + '"');
    box.ok({"finish", "first", "done"});
    box.ok({"stop"});
  }

  bool can_sandbox() const { return can_unshare() && box.shell(kOwnPids + "true").status == 0; }
  Result under(const std::string& prefix, const std::string& command) const {
    return box.shell(prefix + "donelog " + command);
  }
  // The owner that is up once the command has succeeded.
  pid_t owner_after(const std::string& prefix, const std::string& command = "status") const {
    const Result result = under(prefix, command);
    EXPECT_EQ(result.status, 0) << prefix << command << result;
    return box.owner().value_or(0);
  }
  Process in_background(const std::string& script) const { return box.spawn({"/bin/bash", "-c", script}); }

  // The owner that `prefix` starts serves its like, gives way to a free caller, and does not come back.
  void expect_to_give_way(const std::string& prefix) const {
    SCOPED_TRACE(prefix);
    const pid_t confined = owner_after(prefix);
    EXPECT_EQ(owner_after(prefix), confined);
    const pid_t free = owner_after("", "emit note s --data @big");
    EXPECT_NE(free, confined);
    EXPECT_EQ(owner_after(prefix, "emit note s --data @big"), free);
    EXPECT_EQ(owner_after(""), free);
    box.ok({"stop"});
  }
};

TEST_F(Confined, AnOwnerUnderALimitGivesWay) {
  for (const char* limit : {"-f 200", "-f 1", "-n 64", "-t 600", "-s 1024"})
    expect_to_give_way(after(std::string("ulimit ") + limit));
  expect_to_give_way("chrt --idle 0 ");
  expect_to_give_way("ionice -c 3 ");
}

TEST_F(Confined, AnOwnerThatCannotWriteOneByteGivesWay) {
  ASSERT_EQ(box.shell("(ulimit -f 0; donelog status 2>&1) | cat").status, 0);
  owner_after("", "finish t done");
}

TEST_F(Confined, AnOwnerDropsItsStartersSoftLimits) {
  const pid_t owner = owner_after(after("ulimit -S -f 200 -t 600 -s 256 -n 64"));
  EXPECT_EQ(owner_after("", "emit note s --data @big"), owner);
}

TEST_F(Confined, AnOwnerInANamespaceGivesWay) {
  if (!can_sandbox()) GTEST_SKIP() << "This machine has no user namespaces.";
  for (const char* prefix : {"unshare -Ur ", "unshare -Urmn ", "bwrap --dev-bind / / --tmpfs /dev/shm "})
    expect_to_give_way(prefix);
}

TEST_F(Confined, ABackupIsNotLostInAnothersPrivateFolder) {
  if (!can_sandbox()) GTEST_SKIP() << "This machine has no user namespaces.";
  owner_after("mkdir out; bwrap --dev-bind / / --tmpfs $PWD/out ");
  box.ok({"backup", "out/copy"});
  EXPECT_NE(contents_of(box / "out/copy/head"), "");
}

TEST_F(Confined, AnOwnerOutlivesItsStartersTemporaryFolder) {
  ASSERT_EQ(box.shell("mkdir t && TMPDIR=$PWD/t donelog status && rmdir t").status, 0);
  box.ok({"verify"});
}

TEST_F(Confined, AnOwnerThatCannotSeeTheKeyGivesWay) {
  write_file(box / "keys", "COLLECTOR_KEY=a-secret-of-some-length\n");
  box.write_in_store("donelog.conf", "[key]\nfile = ~/keys\nname = COLLECTOR_KEY\n");
  const pid_t blind = owner_after("HOME=/nowhere ");
  EXPECT_EQ(owner_after("HOME=/nowhere "), blind);
  const pid_t free = owner_after("");
  EXPECT_NE(free, blind);
  EXPECT_EQ(owner_after("HOME=/nowhere ", "finish t failed --reason a-secret-of-some-length"), free);
  EXPECT_THAT(box.ok({"log"}).out, Not(HasSubstr("a-secret")));
}

// A folder stands in for the kernel's cgroup files, since a test may not make a cgroup.
TEST_F(Confined, AnOwnerInASmallCgroupGivesWay) {
  if (!can_unshare()) GTEST_SKIP() << "This machine has no user namespaces.";
  write_file(box / "script", R"sh(
    mount -t tmpfs none /sys/fs/cgroup && mkdir /sys/fs/cgroup/pids || exit
    for most in 64 64 max 64; do
      echo $most | tee /sys/fs/cgroup/{,pids/}pids.max >/dev/null
      donelog status >/dev/null && curl -sS --unix-socket store/donelog.sock http://localhost/v1/owner
    done)sh");
  const Words owners = box.shell("unshare -Urm bash script").column("pid");
  ASSERT_EQ(owners.size(), 4);
  EXPECT_EQ(owners[0], owners[1]);
  EXPECT_NE(owners[1], owners[2]);
  EXPECT_EQ(owners[2], owners[3]);
}

TEST_F(Confined, AReadOnlyViewHoldsUpNoWriter) {
  if (!can_sandbox()) GTEST_SKIP() << "This machine has no user namespaces.";
  const std::string remounted = "unshare -Urm " + after("mount --bind -o ro store store");
  for (const std::string& prefix : {kReadOnly, remounted}) {
    for (const char* command : {"finish t done", "stop"}) {
      SCOPED_TRACE(prefix + command);
      EXPECT_THAT(under(prefix, "status").out, HasSubstr("first"));
      const Result refused = under(prefix, "emit note s");
      EXPECT_EQ(refused.status, 5);
      EXPECT_THAT(refused.err, HasSubstr("Read-only file system"));
      owner_after("", command);
      box.ok({"stop"});
    }
  }
}

TEST_F(Confined, ReadOnlyViewsAreServedSideBySideAndThenByTheWritersOwner) {
  if (!can_sandbox()) GTEST_SKIP() << "This machine has no user namespaces.";
  const Process one = in_background(kReadOnly + "donelog log --follow");
  const Process two = in_background(kReadOnly + "donelog log --follow");
  const auto both_show = [&](const char* text) {
    return eventually([&] {
      return one.out().find(text) != std::string::npos && two.out().find(text) != std::string::npos;
    });
  };
  ASSERT_TRUE(both_show("first"));
  const pid_t writer = owner_after("", "finish second done");
  EXPECT_TRUE(both_show("second"));
  EXPECT_EQ(owner_after(kReadOnly, "finish third done"), writer);
}

TEST_F(Confined, AWaitingRunnerTakesTheStoreBackAndSeesADeath) {
  if (!can_sandbox()) GTEST_SKIP() << "This machine has no user namespaces.";
  Process executor = sleeper();
  box.write_in_store("pickup.enabled", "enabled\n");
  box.ok({"start", "watched", "--pid", std::to_string(executor.pid())});
  // Its no_new_privs makes it tighter than the sandbox in one way.
  const Process runner = in_background("exec setpriv --no-new-privs donelog pickup -- tee -a wakes");
  ASSERT_TRUE(eventually([&] { return runner.out().find("WAKE_SENT") != std::string::npos; }));

  runner.signal(SIGSTOP);
  box.kill_owner();
  const Process sandbox = in_background("unshare -Urpf --mount-proc donelog log --follow");
  ASSERT_TRUE(eventually([&] { return !sandbox.out().empty(); }));
  executor.signal(SIGKILL);
  runner.signal(SIGCONT);
  EXPECT_TRUE(eventually([&] { return contents_of(box / "wakes").find("watched") != std::string::npos; }));
  EXPECT_TRUE(eventually([&] { return sandbox.out().find("task.died") != std::string::npos; }));
}

TEST_F(Confined, SandboxesSideBySideShareOneOwner) {
  if (!can_sandbox()) GTEST_SKIP() << "This machine has no user namespaces.";
  const Process sandbox = in_background("nice " + kOwnPids + "donelog log --follow");
  ASSERT_TRUE(eventually([&] { return !sandbox.out().empty(); }));
  const pid_t owner = box.owner().value();
  EXPECT_EQ(owner_after(kOwnPids, "finish t done"), owner);
}

TEST_F(Confined, CallersThatAreEachTighterInOneWayNeverTakeTurns) {
  const std::string small_files = after("ulimit -f 200");
  const std::string few_files = after("ulimit -n 64");
  const pid_t first = owner_after(small_files);
  EXPECT_EQ(owner_after(few_files, "emit note s"), first);

  // Only a request that the owner fails is worth a change.
  std::set<pid_t> owners;
  for (int turn = 0; turn < 3; ++turn) {
    for (const std::string& prefix : {few_files, small_files})
      owners.insert(owner_after(prefix, "emit note s --data @big"));
  }
  EXPECT_EQ(owners.size(), 1);
  EXPECT_EQ(count("note"), 7);
}

TEST_F(Confined, ManyCallersReplaceAnOwnerAndLoseNothing) {
  owner_after(after("ulimit -f 200"));
  const Result result = box.shell("seq 20 | xargs -P 20 -n 1 donelog emit --data @big note");
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(count("note"), 20);
}

TEST_F(Confined, AnOwnerStaysIfItRunsInTheForegroundOrTheCallerHasNoneToStart) {
  const pid_t started = owner_after(after("ulimit -n 64"));
  EXPECT_EQ(owner_after("cp " + shell_word(binary("donelog")) + " . && ./"), started);
  box.ok({"stop"});

  const Process chosen = in_background("ulimit -n 64; exec donelogd");
  ASSERT_TRUE(eventually([&] { return box.owner() == chosen.pid(); }));
  EXPECT_EQ(owner_after(""), chosen.pid());
}

}  // namespace
}  // namespace donelog::testing
