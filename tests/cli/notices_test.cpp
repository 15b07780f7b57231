#include <gmock/gmock.h>

#include "engine/base/unicode.h"
#include "tests/cli/agents.h"

namespace donelog::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

struct Notices : AgentTest {
  void set_url(const std::string& url, const std::string& more = "") const {
    box.write_in_store("donelog.conf", fmt::format("[pickup]\nnotify = {}\n{}", url, more));
    box.write_in_store("pickup.enabled", "enabled\n");
  }

  std::string pass() const { return box.run({"pickup", "--once"}).out; }
};

TEST_F(Notices, ASuccessNeedsNoAcknowledgementUnlessItWasEscalated) {
  const std::string url = "json://" + serve();
  set_url(url, "[collector bot]\nteams = bot\ncommand = true\nescalate-after = 1ms\nescalate-to = pickup\n");
  sh("donelog finish fine done; donelog finish broken failed; donelog finish theirs done --team bot; sleep "
     "0.01");
  pass();
  EXPECT_THAT(titles(), ::testing::UnorderedElementsAre("News of 2 tasks", "Escalated: theirs is done"));
  EXPECT_THAT(box.ok({"inbox"}).column("task"), ElementsAre("broken", "theirs"));
  sh("donelog ack broken theirs; donelog audit");
}

TEST_F(Notices, AFinishedTurnHasNoReminderAndAFailureHasOne) {
  set_url("json://" + serve(), "remind = 1ms\nbatch = 1\n");
  sh(R"(cd login; donelog observe '{"type":"agent-turn-complete","thread-id":"a"}'; donelog finish t failed)");
  for (int i = 0; i < 3; ++i) pass();
  EXPECT_THAT(titles(),
              ::testing::UnorderedElementsAre("login-a finished its turn", "t failed", "Reminder: t failed"));
  EXPECT_EQ(open("login-a"), "turn_ended");
}

TEST_F(Notices, AnExecutorsTextStaysTextAndItsOutputStaysHome) {
  const std::string address = serve();
  const auto message = [&](const std::string& url, const std::string& more = "") {
    set_url(url, more);
    sh(R"(donelog run t -- sh -c 'echo LAST WORDS; donelog finish failed --reason "$0"' $'@everyone <!here> [a](b) *c*\n\e[2J')");
    pass();
    const Json last = notices().back();
    return last[last["text"].text.empty() ? "message" : "text"].string();
  };
  EXPECT_THAT(message("json://" + address),
              AllOf(HasSubstr("“@\u200Beveryone <\u200B!here> [a](b) *c* \\u001b[2J”"),
                    Not(HasSubstr("LAST WORDS"))));
  EXPECT_THAT(message(fmt::format("mmost://{}/token", address)),
              HasSubstr("@\u200Beveryone ‹!here› ［a］(b) ∗c∗"));
  EXPECT_THAT(message("json://" + address, "output = true\n"), HasSubstr("stdout: “LAST WORDS”"));
}

TEST_F(Notices, ManyLongEndingsFitWithFailuresFirst) {
  set_url("json://" + serve());
  for (const int tasks : {1, 3, 20}) {
    sh(fmt::format(
        R"(long=$(printf '실패%.0s' $(seq 2000)); for i in $(seq 2 {0}); do donelog finish ok-{0}-$i done --reason $long; done
                      donelog finish bad-{0} failed --reason $long)",
        tasks));
    pass();
    const std::string message = notices().back()["message"].string();
    EXPECT_LE(utf16_units(message), 500U);
    EXPECT_TRUE(message.starts_with(tasks == 1 ? "“실패" : fmt::format("bad-{} failed", tasks))) << message;
  }
  EXPECT_THAT(notices().back()["message"].string(), HasSubstr("And 16 more, of which 16 succeeded"));
}

TEST_F(Notices, ARefusalIsRetriedAndATimeoutIsUncertain) {
  const std::string url = fmt::format("json://{}/hidden?rto=0.5", serve());
  set_url(url);
  sh("donelog finish t done --reason 'x - y - Socket Exception: timed out'; touch down");
  EXPECT_THAT(pass(), AllOf(HasSubstr("WAKE_FAILED"), HasSubstr("status 503")));
  sh("mv down hang; donelog wake t");
  EXPECT_THAT(pass(), HasSubstr("WAKE_UNCERTAIN"));
  pass();
  EXPECT_EQ(notices().size(), 1U);
  EXPECT_EQ(status()["pickup"].string(), "uncertain");

  server.reset();
  sh("donelog wake t");
  const Result refused = box.run({"pickup", "--once"});
  EXPECT_THAT(refused.out, HasSubstr("WAKE_FAILED"));
  EXPECT_THAT(refused.out + refused.err + sh("donelog log --json"), Not(HasSubstr("hidden")));
}

TEST_F(Notices, TheUrlIsInNoArgument) {
  set_url("json://127.0.0.1/hidden");
  sh(R"(mkdir bin; printf '%s\n' '#!/bin/sh' 'echo "$*" >arguments; echo "$APPRISE_URLS" >variable' >bin/apprise; chmod +x bin/apprise
        donelog finish t done; PATH=$PWD/bin:$PATH donelog pickup --once)");
  EXPECT_THAT(contents_of(box / "arguments"), AllOf(HasSubstr("t is done"), Not(HasSubstr("hidden"))));
  EXPECT_EQ(contents_of(box / "variable"), "json://127.0.0.1/hidden\n");
}

}  // namespace
}  // namespace donelog::testing
