// A `finish` in a real sandbox, under `run`.

#include <csignal>

#include <fmt/core.h>

#include "engine/process/handover.h"
#include "projections/tasks/run_identity.h"
#include "tests/cli/lifecycle.h"

namespace donelog::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kBubblewrap = "bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc ";

struct RunSandbox : LifecycleTest {
  void SetUp() override {
    if (box.shell(kBubblewrap + std::string("true")).status != 0) {
      GTEST_SKIP() << "This machine cannot run bubblewrap.";
    }
    box.shell("mkdir work");
  }

  // A command line that runs `script` with these mounts, in a folder of its own.
  static std::string confined(const std::string& mounts, const std::string& script) {
    return fmt::format("{}{} --bind $HOME/work $HOME/work --chdir $HOME/work sh -c {}", kBubblewrap, mounts,
                       shell_word(script));
  }
};

TEST_F(RunSandbox, GetsItsRealEndingRecordedAndLeavesNoFile) {
  write_file(box / "keys", "KEY=hush-0123456789\n");
  box.write_in_store("donelog.conf", fmt::format("[key]\nfile = {}\nname = KEY\n", box / "keys"));
  const std::string finish = R"(donelog finish t blocked --reason 'a hush-0123456789' --data '[1]' --json)";
  for (std::uint64_t attempt = 0;
       const std::string mounts : {"", "--tmpfs $HOME", "--tmpfs $HOME/store --remount-ro $HOME/store",
                                   "--tmpfs $HOME --dir $HOME/tmp --setenv TMPDIR $HOME/tmp"}) {
    SCOPED_TRACE(mounts);
    const Result result =
        box.shell("donelog run t -- " + confined(mounts, fmt::format("{0} && {0}", finish)));
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_THAT(result.column("duplicate"), ElementsAre("false", "true"));
    EXPECT_EQ(status()["attempt"].number(), ++attempt);
    EXPECT_EQ(state(), "blocked");
    EXPECT_EQ(status()["reason"].string(), "a [masked]");
  }
  EXPECT_EQ(count("task.died"), 0);
  EXPECT_EQ(box.shell("ls -A work").out, "");
}

TEST_F(RunSandbox, GivesItsBeatsToTheRun) {
  sh("donelog run t --idle 1h --finish-on-exit -- sh -c " +
     shell_word(confined("--tmpfs $HOME", "donelog beat") + " && test -e store/attempts/t@1/beat"));
}

TEST_F(RunSandbox, IsServedAfterRunAndTheOwnerAreKilled) {
  Process wrapper =
      box.spawn({"/bin/bash", "-c",
                 "exec donelog run t -- " + confined("--tmpfs $HOME",
                                                     "echo >up; until test -e go; do sleep 0.01; done; "
                                                     "donelog finish t failed --reason late; kill -9 $$")});
  ASSERT_TRUE(eventually([&] { return !contents_of(box / "work/up").empty(); }));
  wrapper.signal(SIGKILL);
  box.kill_owner();
  write_file(box / "work/go", "");
  ASSERT_TRUE(becomes("failed"));
  EXPECT_EQ(count("task.died"), 0);
}

TEST_F(RunSandbox, HasItsEndingSavedWhileTheOwnerHangs) {
  box.ok({"emit", "note", "s"});
  const std::string script = fmt::format("kill -STOP {}; {}; echo $?", box.owner().value(),
                                         confined("", "donelog finish t escalated"));
  const Result result = box.run({"run", "t", "--patience", "500ms", "--", "sh", "-c", script});
  EXPECT_EQ(result.out, "5\n");
  EXPECT_THAT(result.err, HasSubstr("(escalated) is saved in"));
  box.kill_owner();
  EXPECT_EQ(state(), "escalated");
}

TEST_F(RunSandbox, NeverRecordsInAStoreOfItsOwn) {
  const Result result =
      box.shell("donelog run t -- " + confined("--tmpfs $HOME", "donelog finish other done"));
  EXPECT_EQ(result.status, 5);
  EXPECT_THAT(result.err, AllOf(HasSubstr("NOT recorded"), HasSubstr("only attempt 1 of t")));
  EXPECT_EQ(box.run({"status", "other"}).status, 1);
}

using RunHandover = LifecycleTest;

TEST_F(RunHandover, TakesOnlyTheEndingOfItsOwnAttempt) {
  const Process wrapper = box.start({"run", "t", "--", "sh", "-c", "echo $DONELOG_RUN; exec sleep 1000"});
  ASSERT_TRUE(eventually([&] { return wrapper.out().ends_with('\n'); }));
  const RunIdentity run = parse_run_identity(trim(wrapper.out())).value();
  const auto answer_to = [&](std::string_view request) {
    return hand_over(run.secret, request, [&] { return wrapper.running(); }).value();
  };
  for (const char* request :
       {R"({"task":"other","state":"done"})", R"({"task":"t","state":"done","attempt":2})",
        R"({"task":"t","state":"died"})", R"({"task)"}) {
    EXPECT_THAT(answer_to(request), HasSubstr(R"("error":"invalid")")) << request;
  }
  EXPECT_EQ(box.ok({"inbox"}).out, "");
  EXPECT_THAT(answer_to(R"({"task":"t","state":"done"})"), Not(HasSubstr("error")));
  EXPECT_EQ(state(), "done");
}

}  // namespace
}  // namespace donelog::testing
