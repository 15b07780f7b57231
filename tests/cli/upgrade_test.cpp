// This build beside the running programs of the last release, which tools/check-upgrade builds.

#include <csignal>
#include <cstdlib>
#include <thread>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "cli/protocol/version.h"
#include "engine/base/text.h"
#include "tests/cli/nats.h"

namespace donelog::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;

// The sender is a stand-in, which fails while the file `down` exists.
const Words kRunner{
    "pickup", "--remind", "0s", "--backoff", "100ms", "--", "sh", "-c", "! test -e down && cat >>wakes"};

// A machine with the released programs in its folder `old`.
struct Upgradable : Host {
  using Host::Host;

  void install(const std::string& folder) const {
    const Result result = shell(fmt::format("install -D -t old {}/donelog*", shell_word(folder)));
    ASSERT_EQ(result.status, 0) << result;
  }
  Process start_old(Words words) const {
    words.insert(words.begin(), *this / "old/donelog");
    return spawn(words);
  }
  Result old(Words words) const {
    words.insert(words.begin(), "--json");
    Result result = start_old(words).wait();
    EXPECT_EQ(result.status, 0) << join(words, " ") << ": " << result;
    return result;
  }
  Process old_relay() const { return start_old({"relay", url, "--machine", name}); }

  // Asks in a way that replaces no owner.
  std::string owners_version() const {
    return shell("curl -s --unix-socket store/donelog.sock http://localhost/v1/owner")
        .row()["version"]
        .string();
  }
  Words woken() const {
    const std::string text = contents_of(*this / "wakes");
    Words tasks;
    for (const Json& wake : json_lines(text.substr(0, text.rfind('\n') + 1))) {
      for (const Json& ending : wake["endings"].items()) tasks.push_back(ending["task"].string());
    }
    return tasks;
  }
};

Words states_in(const Result& status) {
  Words states;
  for (const Json& row : status.rows())
    states.push_back(join(Words{row["task"].string(), row["state"].string(), row["pickup"].string()}, " "));
  return states;
}

struct Upgrade : ::testing::Test {
  void SetUp() override {
    const char* released = std::getenv("DONELOG_RELEASED_BIN");
    if (released == nullptr) GTEST_SKIP() << "it needs the last release's programs: run tools/check-upgrade";
    for (const Upgradable* host : {&a, &b}) {
      host->install(released);
      host->write_in_store("pickup.enabled", "enabled\n");
    }
  }

  // Waits until the released programs show that each task's wake was sent.
  static void await_sent(const Upgradable& host, std::size_t tasks) {
    EXPECT_TRUE(eventually([&] { return host.old({"status"}).column("pickup") == Words(tasks, "sent"); }))
        << host.old({"status"});
  }

  // The runner fails to send each of the tasks, one by one.
  static void fail_to_send(const Upgradable& host, const Words& tasks) {
    write_file(host / "down", "");
    for (const std::string& task : tasks) {
      host.ok({"finish", task, "failed"});
      ASSERT_TRUE(eventually(
          [&] { return !host.ok({"log", "--stream", task, "--type", "task.wake_failed"}).out.empty(); }));
    }
  }

  void upgrade_under_running_programs(const std::function<void()>& install) {
    server.start();
    const Process relay = a.old_relay();
    const Process peer = b.old_relay();
    ASSERT_TRUE(eventually([&] { return relay.out().starts_with("Relaying"); })) << relay.err();
    a.old({"sender", "a"});
    const Process runner = a.start_old(kRunner);
    const Process subscriber =
        a.start_old({"subscribe", "s", "--type", "task.done", "--", "sh", "-c", "cat >>seen"});
    const auto run = [&](const std::string& task) {
      return a.start_old({"run", task, "--finish-on-exit", "--", "sh", "-c",
                          "touch $0; until test -e end; do sleep 0.05; done", task});
    };
    Process lasting = run("lasting");
    std::optional<Process> killed = run("killed");
    a.old({"finish", "before", "done"});
    ASSERT_TRUE(eventually([&] {
      return a.shell("test -e lasting -a -e killed").status == 0 &&
             a.old({"status", "before"}).column("pickup") == Words{"sent"};
    }));

    install();
    a.ok({"finish", "after", "done"});
    EXPECT_EQ(a.owners_version(), program_version());
    EXPECT_THAT(a.ok({"status", "lasting", "killed"}).column("state"), ElementsAre("running", "running"));
    killed.reset();
    EXPECT_EQ(a.run({"wait", "killed"}).status, 1);
    write_file(a / "end", "");
    EXPECT_EQ(lasting.wait().status, 0);

    await_sent(b, 4);
    EXPECT_THAT(states_in(b.old({"status"})),
                ElementsAre("after done sent", "before done sent", "killed died sent", "lasting done sent"));
    EXPECT_THAT(a.woken(), UnorderedElementsAre("before", "after", "killed", "lasting"));
    EXPECT_TRUE(eventually([&] { return a.cursor("s")["lag"].number() == 0; }));
    EXPECT_THAT(Result{.out = contents_of(a / "seen")}.column("stream"),
                ElementsAre("before", "after", "lasting"));
    for (const Process* process : {&relay, &runner, &subscriber})
      EXPECT_TRUE(process->running()) << process->err();
    a.ok({"verify"});
  }

  NatsServer server;
  Upgradable a{"a", server.url()};
  Upgradable b{"b", server.url()};
};

TEST_F(Upgrade, InPlaceLeavesTheRunningProgramsAtWork) {
  upgrade_under_running_programs([&] { a.install(binary("")); });
}

TEST_F(Upgrade, FromAnotherFolderLeavesTheRunningProgramsAtWork) {
  upgrade_under_running_programs([] {});
}

TEST_F(Upgrade, AnOldRunnerSendsTheBacklogOfAnOutageOnce) {
  a.old({"finish", "sent", "done"});
  const Process runner = a.start_old(kRunner);
  await_sent(a, 1);
  a.install(binary(""));
  fail_to_send(a, {"x", "y", "z"});
  a.shell("rm down");
  await_sent(a, 4);
  EXPECT_THAT(a.woken(), UnorderedElementsAre("sent", "x", "y", "z"));
}

TEST_F(Upgrade, IndexesALargeStoreAnewThroughKillsAndIsUndoneFromAnExport) {
  a.shell(
      R"sh(jq -nc 'range(100000) | {specversion: "1.0", id: tostring, source: "ci", type: "t\(. % 7)", subject: "order-\(. % 999)",
                                     tags: "c:\(. % 1000)"}' >events)sh");
  a.old({"import", "events"});
  a.old({"finish", "first", "failed"});
  a.old({"backup", "copy"});
  const std::string records = a.old({"log"}).out;
  a.old({"stop"});
  for (const Duration life : {30ms, 80ms, 150ms, 250ms, 400ms}) {
    const Process owner = a.spawn({binary("donelogd")});
    std::this_thread::sleep_for(life);
  }
  for (const char* store : {"store", "copy"}) {
    EXPECT_EQ(a.ok({"log", "--store", store, "--tag", "c:7", "--stream-prefix", "order-"}).rows().size(),
              100U);
    EXPECT_EQ(a.ok({"types", "--store", store}).column("count").at(0), "14286");
    a.ok({"verify", "--store", store});
  }
  EXPECT_TRUE(a.ok({"log"}).out == records);

  a.ok({"finish", "second", "done"});
  a.shell(R"sh(donelog log --json | sed 's/,"salt":\["[^"]*"\]}$/}/' >export)sh");
  a.ok({"stop"});
  EXPECT_THAT(a.start_old({"status"}).wait().err, ::testing::HasSubstr("format 2"));
  a.old({"restore", "export", "--store", "back"});
  EXPECT_THAT(a.old({"status", "--store", "back"}).column("state"), ElementsAre("failed", "done"));
}

TEST_F(Upgrade, AFleetOfBothVersionsSendsEachEndingOnce) {
  server.start();
  a.relay();
  const Process old_relay = b.old_relay();
  ASSERT_TRUE(eventually(
      [&] { return a.run({"sender", "--json"}).out.find(R"("machine":"b")") != std::string::npos; }));
  a.ok({"sender", "a"});
  const Process runner = a.start(kRunner);
  const Process old_runner = b.start_old(kRunner);
  fail_to_send(a, {"x", "y"});
  b.old({"finish", "from-old", "done"});
  a.shell("rm down");
  await_sent(b, 3);

  a.ok({"sender", "b"});
  a.ok({"run", "from-new", "--finish-on-exit", "--", "true"});
  await_sent(a, 4);
  EXPECT_THAT(a.woken(), UnorderedElementsAre("x", "y", "from-old"));
  EXPECT_THAT(b.woken(), ElementsAre("from-new"));
  a.ok({"ack", "x"});
  EXPECT_TRUE(eventually([&] { return states_in(b.old({"status"})) == states_in(a.ok({"status"})); }));
  EXPECT_EQ(b.old({"cursors", "parked", "relay-in"}).out, "");
  EXPECT_NE(b.owners_version(), program_version());
  EXPECT_EQ(b.states(), a.states());
  b.ok({"verify"});
}

}  // namespace
}  // namespace donelog::testing
