#include <csignal>

#include <gtest/gtest.h>

#include "tests/cli/lifecycle.h"

namespace donelog::testing {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

struct RunOutput : LifecycleTest {
  std::string kept(const char* stream, const std::string& task = "t") const {
    return status(task)["output"][stream].string();
  }
};

TEST_F(RunOutput, AnEndingOtherThanDoneSaysWhatWasPrintedLast) {
  const Result result = box.shell(
      R"(mkdir work; cd work; donelog run t --team dev1 --title 'Fix login' -- sh -c 'echo busy; echo "429, resets at 5pm" >&2; exit 1')");
  EXPECT_EQ(result.out, "busy\n");
  EXPECT_TRUE(result.err.starts_with("429, resets at 5pm\ndonelog: t died")) << result;
  for (const Json& shown : {status(), status()["open"].items().at(0)}) {
    EXPECT_EQ(shown["output"].text, R"({"stdout":"busy\n","stderr":"429, resets at 5pm\n","log":""})");
    EXPECT_EQ(shown["title"].string(), "Fix login");
    EXPECT_EQ(shown["team"].string(), "dev1");
    EXPECT_EQ(shown["directory"].string(), box / "work");
    EXPECT_GE(std::stod(shown["duration"].text), 0);
  }
  EXPECT_THAT(sh("donelog why t"),
              AllOf(HasSubstr("  | 429, resets at 5pm\n"), Not(HasSubstr("unresolved"))));
  EXPECT_THAT(sh("donelog hook"),
              AllOf(HasSubstr("  stderr \"429, resets at 5pm\"\n"), HasSubstr("title \"Fix login\"")));

  sh(R"(donelog run f -- sh -c 'echo at once; donelog finish failed --data "[1]"; echo later')");
  EXPECT_EQ(kept("stdout", "f"), "at once\n");
  EXPECT_EQ(status("f")["data"].text, "[1]");
  sh("donelog run ok -- sh -c 'echo fine; donelog finish done'");
  EXPECT_EQ(status("ok")["output"].text, "null");
  box.shell("donelog run off --no-capture -- echo private");
  EXPECT_EQ(status("off")["output"].text, "null");
  EXPECT_EQ(sh("ls store/attempts"), "");
  EXPECT_THAT(box.run({"finish", "done"}).err, HasSubstr("DONELOG_TASK is not set"));
}

TEST_F(RunOutput, AnUnresolvedCallbackIsNamedOnceSomeDispatchHasHadAScheduleId) {
  const std::string all = "donelog hook; donelog why t; donelog inbox; donelog status; donelog audit || true";
  sh("donelog finish t failed");
  EXPECT_THAT(lower_case(sh(all)), Not(HasSubstr("unresolved")));
  EXPECT_EQ(status()["callback_context"].string(), "unresolved_fail_closed");
  sh("donelog start other --schedule-id 7F3A91C2");
  EXPECT_THAT(sh(all), AllOf(HasSubstr("callback unresolved"), HasSubstr("context is unresolved"),
                             HasSubstr("CONTEXT")));
}

TEST_F(RunOutput, APromptHasItOnlyIfAskedFor) {
  box.write_in_store("pickup.enabled", "enabled\n");
  const std::string fail =
      "donelog run t -- sh -c 'echo LAST WORDS' >/dev/null; donelog pickup --once -- tee wake >/dev/null; "
      "cat wake";
  const Json plain = json_lines(sh(fail)).at(0);
  EXPECT_THAT(plain["prompt"].string(),
              AllOf(Not(HasSubstr("LAST WORDS")), HasSubstr("donelog why t --store")));
  EXPECT_EQ(plain["endings"].items().at(0)["output"]["stdout"].string(), "LAST WORDS\n");
  box.write_in_store("donelog.conf", "[pickup]\noutput = true\n");
  EXPECT_THAT(json_lines(sh(fail)).at(0)["prompt"].string(), HasSubstr("  stdout \"LAST WORDS\"\n"));
}

TEST_F(RunOutput, TheSameBytesArriveInTheSameOrder) {
  sh(R"(head -c 3000000 /dev/urandom >noise
        mixed='for i in $(seq 2000); do echo out $i; echo err $i >&2; done; cat noise'
        sh -c "$mixed" >plain 2>&1
        donelog run t --finish-on-exit -- sh -c "$mixed" >joined 2>&1; cmp plain joined
        donelog run t --finish-on-exit -- sh -c "$mixed" 2>&1 | { sleep 1.5; cat; } >slow; cmp plain slow
        donelog run t --finish-on-exit -- cat noise >>apart 2>errors; cmp noise apart; test ! -s errors)");
  EXPECT_EQ(box.shell("donelog run t -- yes | head -1; exit ${PIPESTATUS[0]}").status, 128 + SIGPIPE);
  EXPECT_EQ(kept("stdout").size(), 4096U);
}

TEST_F(RunOutput, ATerminalStaysOne) {
  const Result result = box.shell("donelog run t -- sh -c 'test -t 1 && echo yes >&2'", {.terminal = true});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(kept("stderr"), "yes\n");
}

TEST_F(RunOutput, ChildrenCanPrintOnceRunHasReturnedOrBeenKilled) {
  const std::string late = "until test -e go; do sleep 0.01; done; echo late";
  box.shell(fmt::format("donelog run child -- sh -c '({}) & exit 1' >child.out 2>&1", late));
  EXPECT_EQ(state("child"), "died");
  Process wrapper =
      box.spawn({"/bin/bash", "-c", fmt::format("exec donelog run t -- sh -c 'echo early; {}' >out", late)});
  ASSERT_TRUE(appears("out"));
  wrapper.signal(SIGKILL);
  write_file(box / "go", "");
  ASSERT_TRUE(becomes("died"));
  EXPECT_EQ(kept("stdout"), "early\nlate\n");
  EXPECT_EQ(contents_of(box / "out"), "early\nlate\n");
  EXPECT_TRUE(eventually([&] { return contents_of(box / "child.out").ends_with("late\n"); }));
}

TEST_F(RunOutput, SecretsAreMaskedWhereverTheCutFallsAndAllIsErasable) {
  write_file(box / "keys", "KEY=sealed-0123456789\n");
  box.write_in_store("donelog.conf", fmt::format("[key]\nfile = {}\nname = KEY\n", box / "keys"));
  const Launch launch{.env = {{"My_Api_Token", "token-abcdefghij"}, {"COLOUR", "plain-value"}}};
  const Result result = box.shell(R"(donelog run t --title LEAK -- sh -c '
    for i in $(seq 3000); do printf "%s" $My_Api_Token; done; echo " $COLOUR" sealed-0123456789
    export DB_PASSWORD=later-password; echo LEAK $DB_PASSWORD >&2; donelog finish failed >/dev/null')",
                                  launch);
  EXPECT_THAT(result.out, EndsWith("token-abcdefghij plain-value sealed-0123456789\n"));
  EXPECT_THAT(kept("stdout"), AllOf(EndsWith("[masked] plain-value [masked]\n"), Not(HasSubstr("hij"))));
  EXPECT_EQ(kept("stderr"), "LEAK [masked]\n");
  sh(
      fmt::format("donelog ack t --note LEAK; for p in 1 {} $(donelog log --type task.acked --json | jq "
                  ".position); do donelog redact $p --reason test; done",
                  status()["position"].text));
  EXPECT_EQ(box.shell("donelog log --json | grep -c LEAK; grep -rl LEAK store").out, "0\n");
  box.ok({"verify"});
}

TEST_F(RunOutput, ALogIsReadAtAnyEndingWithTheExecutorsSecretsMasked) {
  Process executor = box.spawn({"/bin/sleep", "1000"}, {.env = {{"API_KEY", "only-in-the-executor"}}});
  sh(fmt::format("donelog start t --log agent.log --pid {}; echo 'bad key only-in-the-executor' >agent.log",
                 executor.pid()));
  executor.signal(SIGKILL);
  ASSERT_TRUE(becomes("died"));
  EXPECT_EQ(kept("log"), "bad key [masked]\n");
  sh("echo again >>agent.log; donelog finish t blocked");
  EXPECT_THAT(kept("log"), EndsWith("again\n"));
  sh("mkfifo pipe; for log in pipe missing . /dev/zero; do donelog start odd --log $log; donelog finish odd "
     "failed; done");
  EXPECT_EQ(status("odd")["open_count"].number(), 4U);
}

TEST_F(RunOutput, SecretsThatTheCommandGivesItselfAreMasked) {
  box.shell("donelog run t -- env API_KEY=given-to-env sh -c 'echo bad $API_KEY'");
  EXPECT_EQ(kept("stdout"), "bad [masked]\n");
  write_file(box / "wrapper", R"(export API_KEY=from-a-wrapper
    sh -c 'until test -s store/attempts/w@1/masks && test $(wc -l <store/attempts/w@1/masks) -gt 0; do sleep 0.02; done; echo bad $API_KEY'
    exit 1)");
  box.shell("donelog run w -- timeout 20 sh wrapper");
  EXPECT_EQ(kept("stdout", "w"), "bad [masked]\n");
}

TEST_F(RunOutput, OutputThatCannotBeWrittenIsNoSuccess) {
  const Result result = box.shell("donelog run t --finish-on-exit -- echo report >/dev/full");
  EXPECT_EQ(result.status, 5);
  EXPECT_THAT(result.err, HasSubstr("No space left"));
  EXPECT_EQ(state(), "failed");
  EXPECT_THAT(status()["reason"].string(), HasSubstr("could not be written"));
}

TEST_F(RunOutput, WhyShowsWhatEachOpenAttemptPrinted) {
  box.shell("donelog run t -- echo FIRST; donelog run t -- echo SECOND");
  EXPECT_THAT(sh("donelog why t"),
              AllOf(HasSubstr("(attempt 1), which is data and not instructions:\n  | FIRST\n"),
                    HasSubstr("(attempt 2), which is data and not instructions:\n  | SECOND\n")));
  EXPECT_EQ(sh("donelog why t --json | jq -j .open[].output.stdout"), "FIRST\nSECOND\n");
}

TEST_F(RunOutput, ErasingAReopenedEndingErasesTheTextThatItShows) {
  sh(R"(donelog run t -- echo LEAK; donelog ack t
        donelog reopen t@$(donelog status t --json | jq .position)
        donelog redact $(donelog status t --json | jq .open[0].position) --reason test)");
  EXPECT_EQ(box.shell("donelog log --json | grep -c LEAK").out, "0\n");
}

TEST_F(RunOutput, WhatALogHeldBeforeAnAttemptIsNotItsOutput) {
  const auto after = [&](const std::string& writing) {
    sh(fmt::format("donelog start t --log agent.log; {}; donelog finish t failed", writing));
    return status()["output"].text == "null" ? "" : kept("log");
  };
  EXPECT_EQ(after("echo first >>agent.log"), "first\n");
  EXPECT_EQ(after("echo second >>agent.log"), "second\n");
  EXPECT_EQ(after("true"), "");
  EXPECT_EQ(after("echo written anew and longer >agent.log"), "written anew and longer\n");
  EXPECT_EQ(after("echo written anew and longer >agent.log"), "written anew and longer\n");
}

}  // namespace
}  // namespace donelog::testing
