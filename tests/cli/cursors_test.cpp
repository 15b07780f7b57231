#include <csignal>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "cli/protocol/local_connection.h"
#include "engine/client/remote_cursors.h"
#include "engine/client/remote_log.h"
#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

// Stand-ins for a handler. Each adds its record to the file `seen`.
constexpr const char* kHandles = "cat >>seen";
constexpr const char* kFailsOnPoison = "if tee -a seen | grep -q poison; then echo it is bad >&2; exit 3; fi";
constexpr const char* kAwaitsGo = "cat >>seen; until [ -e go ]; do sleep 0.02; done";

struct Subscribe : ::testing::Test {
  // A record for each stream. Appends go through the owner that a command has started.
  void emit(const Words& streams, const std::string& type = "t", const std::string& data = "") {
    std::vector<Event> events;
    for (const std::string& stream : streams) {
      events.emplace_back(Draft{std::to_string(++emitted), "test", type, stream, {}, {data}});
    }
    if (!box.owner()) box.ok({"subscribe", "starter", "--max", "0"});
    RemoteLog(connection).append(events, {});
  }

  Process start(Words flags, const std::string& handler = "") const {
    flags.insert(flags.begin(), {"subscribe", "c"});
    if (!handler.empty()) flags.insert(flags.end(), {"--", "sh", "-c", handler});
    return box.start(flags);
  }
  Result once(Words flags = {}, const std::string& handler = "") const {
    flags.emplace_back("--once");
    return start(flags, handler).wait();
  }

  Words seen() const {
    const std::string text = contents_of(box / "seen");
    return Result{.out = text.substr(0, text.rfind('\n') + 1)}.column("position");
  }
  bool has_seen(std::size_t count) const {
    return eventually([&] { return seen().size() >= count; });
  }
  // "position lag parked"
  std::string row(const std::string& name = "c") const {
    for (const Json& cursor : box.ok({"cursors"}).rows()) {
      if (cursor["name"].string() != name) continue;
      return fmt::format("{} {} {}", cursor["position"].text, cursor["lag"].text, cursor["parked"].text);
    }
    return "none";
  }
  bool reaches(const std::string& wanted, const std::string& name = "c") const {
    return eventually([&] { return row(name) == wanted; });
  }

  Sandbox box;
  LocalConnection connection{box.store(), IfMissing::kCreate};
  int emitted = 0;
};

TEST_F(Subscribe, GoesOnWhereItLeftOffAndKeepsItsFilter) {
  emit({"a", "b", "a", "a"});
  EXPECT_THAT(start({"--stream", "a", "--from", "2", "--max", "1"}).wait().column("position"),
              ElementsAre("3"));
  EXPECT_EQ(once({"--from", "start"}).out, box.ok({"log", "--last", "1"}).out);
  emit({"b", "b"});
  EXPECT_EQ(row(), "4 0 0");
  const Result other = once({"--stream", "b"});
  EXPECT_EQ(other.status, 3);
  EXPECT_THAT(other.err, AllOf(HasSubstr("stream a"), HasSubstr("cursors drop c")));
  EXPECT_EQ(box.ok({"subscribe", "late/한 글", "--from", "now", "--once"}).out, "");
  EXPECT_EQ(row("late/한 글"), "6 0 0");
  EXPECT_THAT(box.records(), SizeIs(6));
}

TEST_F(Subscribe, BringsBackTheOneUnhandledRecordAfterEverythingIsKilled) {
  emit({"a", "b", "poison", "d", "e"});
  Process first = start({"--backoff", "1s"}, kFailsOnPoison);
  ASSERT_TRUE(reaches("2 1 0"));
  first.signal(SIGKILL);
  box.kill_owner();
  EXPECT_THAT(once().column("position"), ElementsAre("3"));
  EXPECT_EQ(row(), "5 0 0");
}

TEST_F(Subscribe, ParksPoisonWithItsErrorAndDeliversTheRest) {
  emit(Words(20, "s"), "poison");
  emit({"s"});
  const Result result = once({"--retries", "1", "--backoff", "1ms"}, kFailsOnPoison);
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.err, HasSubstr("it is bad\n"));
  EXPECT_THAT(seen(), SizeIs(41));
  EXPECT_EQ(seen().back(), "21");
  box.kill_owner();
  EXPECT_EQ(row(), "21 0 20");
  EXPECT_EQ(box.ok({"cursors", "parked", "c"}).column("error"),
            Words(20, "it is bad (exited with status 3)"));

  EXPECT_EQ(box.run({"cursors", "retry", "c", "7", "21"}).status, 1);
  EXPECT_EQ(box.ok({"cursors", "retry", "c", "7", "3"}).row()["retried"].number(), 2);
  EXPECT_THAT(once().column("position"), ElementsAre("3", "7"));
}

TEST_F(Subscribe, LosesNothingParkedWhenTheOwnerIsKilledDuringARetry) {
  emit(Words(30, "poison"));
  once({"--retries", "0"}, kFailsOnPoison);
  Process retry = box.start({"cursors", "retry", "c"});
  box.kill_owner();
  EXPECT_EQ(retry.wait().status, 0);
  box.kill_owner();
  EXPECT_THAT(once().rows(), SizeIs(30));
}

TEST_F(Subscribe, FailsAHandlerThatHangsMasksKeysAndParksNothingForATypo) {
  emit({"a"});
  EXPECT_EQ(box.run({"subscribe", "c", "--retries", "0", "--", "./no-such-handler"}).status, 2);
  EXPECT_EQ(row(), "0 1 0");
  once({"--retries", "0", "--timeout", "50ms"}, "sleep 100");
  emit({"a"});
  write_file(box / "keys", "KEY=sealed-secret\n");
  box.write_in_store("donelog.conf", "[key]\nfile = " + box / "keys" + "\nname = KEY\n");
  once({"--retries", "0"}, "yes | head -n 50000 >&2; cat keys >&2; exit 1");
  EXPECT_THAT(
      box.ok({"cursors", "parked", "c"}).column("error"),
      ElementsAre(HasSubstr("timed out"), AllOf(HasSubstr("KEY=[masked]"), Not(HasSubstr("sealed")))));
}

TEST_F(Subscribe, HasOneHolderThroughAnOwnersDeathAndAStandbyThatTakesOver) {
  emit({"a", "a"});
  Process holder = start({}, kAwaitsGo);
  ASSERT_TRUE(has_seen(1));
  Process standby = start({}, kHandles);
  ASSERT_TRUE(eventually([&] { return standby.err().find("takes over") != std::string::npos; }));
  box.kill_owner();
  EXPECT_EQ(row(), "0 2 0");
  EXPECT_TRUE(RemoteCursors(connection).fetch("c", {.holder = "http", .wait = 200ms}, {}).standby);
  EXPECT_THAT(seen(), ElementsAre("1"));
  holder.signal(SIGKILL);
  ASSERT_TRUE(reaches("2 0 0"));
  EXPECT_THAT(seen(), ElementsAre("1", "1", "2"));
}

TEST_F(Subscribe, FinishesTheHandlerInHandOnSigtermThoughTheOwnerWasKilled) {
  emit({"a", "a"});
  Process holder = start({}, kAwaitsGo);
  ASSERT_TRUE(has_seen(1));
  holder.signal(SIGTERM);
  box.kill_owner();
  write_file(box / "go", "");
  EXPECT_EQ(holder.wait().status, 0);
  EXPECT_EQ(row(), "1 1 0");
}

TEST_F(Subscribe, ObeysChangesWhileItRuns) {
  emit({"a", "a", "a"});
  Process holder = start({}, kAwaitsGo);
  ASSERT_TRUE(has_seen(1));
  box.ok({"cursors", "seek", "c", "3"});
  write_file(box / "go", "");
  ASSERT_TRUE(reaches("3 0 0"));
  box.ok({"cursors", "seek", "c", "2"});
  ASSERT_TRUE(has_seen(4));
  EXPECT_THAT(seen(), ElementsAre("1", "3", "2", "3"));
  box.ok({"cursors", "drop", "c"});
  EXPECT_EQ(holder.wait().status, 1);
  EXPECT_EQ(row(), "none");
}

TEST_F(Subscribe, FollowsThroughAKilledOwnerAndEndsOnStopWithItsStandby) {
  emit({"a"});
  Process holder = start({});
  ASSERT_TRUE(reaches("1 0 0"));
  Process standby = start({});
  ASSERT_TRUE(eventually([&] { return !standby.err().empty(); }));
  box.kill_owner();
  emit({"a"});
  ASSERT_TRUE(reaches("2 0 0"));
  box.ok({"stop"});
  const Result held = holder.wait();
  EXPECT_EQ(held.status, 0) << held;
  EXPECT_THAT(held.column("position"), ElementsAre("1", "2"));
  EXPECT_THAT(held.err, HasSubstr("Stopped following"));
  EXPECT_EQ(standby.wait().status, 0);
  EXPECT_FALSE(box.owner());
}

TEST_F(Subscribe, MovesOnlyPastWholeLinesThatWereWritten) {
  emit(Words(3000, "a"));
  EXPECT_EQ(box.shell("donelog subscribe c --once >/dev/full").status, 5);
  EXPECT_EQ(row(), "0 3000 0");
  EXPECT_EQ(box.shell("trap '' XFSZ; ulimit -f 8; donelog subscribe c --once >cut").status, 5);
  const auto whole = std::ranges::count(contents_of(box / "cut"), '\n');
  EXPECT_EQ(row(), fmt::format("{} {} 0", whole, 3000 - whole));

  const Result piped = box.shell("donelog subscribe c | head -n 1");
  EXPECT_EQ(piped.status, 0);
  EXPECT_EQ(piped.err, "");
  EXPECT_THAT(once().rows(), SizeIs(::testing::Gt(1000)));
  EXPECT_EQ(box.shell("donelog subscribe c | true").status, 0) << "with nothing to write";
}

std::uint64_t anonymous_kib(pid_t pid) {
  const std::string status = contents_of(fmt::format("/proc/{}/status", pid));
  return std::stoull(status.substr(status.find("RssAnon:") + 8));
}

TEST_F(Subscribe, CostsNoMemoryWhileItIsFrozen) {
  emit({"a"});
  Process frozen = start({"--max", "30001"});
  ASSERT_TRUE(reaches("1 0 0"));
  frozen.signal(SIGSTOP);
  const auto flood = [&](int batches) {
    for (int i = 0; i < batches; ++i) emit(Words(1000, "a"), "t", '"' + std::string(4000, 'x') + '"');
    return anonymous_kib(box.owner().value_or(0));
  };
  const std::uint64_t warm = flood(15);
  EXPECT_LT(flood(35), warm + 70'000) << "half of what arrived meanwhile";
  EXPECT_EQ(row(), "1 50000 0");
  frozen.signal(SIGCONT);
  EXPECT_EQ(std::ranges::count(frozen.wait().out, '\n'), 30'001);
}

TEST_F(Subscribe, CannotResetABuiltInSubscriberSoNothingIsSentAgain) {
  box.write_in_store("pickup.enabled", "enabled\n");
  box.ok({"finish", "t", "failed"});
  EXPECT_EQ(row("pickup"), "1 1 0");
  box.ok({"pickup", "--once", "--", "true"});
  for (const std::string name : {"tasks", "dedupe", "pickup"}) {
    EXPECT_EQ(row(name), "4 0 0");
    for (const Words& words :
         {Words{"cursors", "seek", name, "1"}, Words{"cursors", "drop", name}, Words{"subscribe", name}}) {
      const Result refused = box.run(words);
      EXPECT_EQ(refused.status, 2);
      EXPECT_THAT(refused.err, AllOf(HasSubstr("built-in"), HasSubstr("hint:")));
    }
    box.ok({"cursors", "retry", name});
  }
  box.kill_owner();
  EXPECT_THAT(box.ok({"pickup", "--once", "--", "true"}).rows(), IsEmpty());

  box.ok({"finish", "t", "done"});
  box.run({"pickup", "--once", "--retries", "0", "--", "false"});
  EXPECT_EQ(row("pickup"), "5 1 1");
  EXPECT_THAT(box.ok({"cursors", "parked", "pickup"}).row()["error"].string(), HasSubstr("status 1"));
  box.ok({"cursors", "retry", "pickup"});
  box.ok({"pickup", "--once", "--", "sh", "-c", kHandles});
  EXPECT_THAT(json_lines(contents_of(box / "seen")).at(0)["endings"].items(), SizeIs(1));
}

struct DocumentedWatcher : Subscribe {
  DocumentedWatcher() {
    emit({"main"}, "build.passed", R"({"tests":12})");
    emit({"main"}, "build.failed");
    emit({"main"}, "build.passed", R"({"tests":14})");
    emit({"main"}, "deployed");
  }
  void expect_job_done(const std::string& printed) const {
    EXPECT_EQ(printed, "1 main 12\n3 main 14\n");
    EXPECT_EQ(row("builds"), "4 0 1");
    const Json parked = box.ok({"cursors", "parked", "builds"}).row();
    EXPECT_EQ(parked["failures"].number(), 3);
    EXPECT_THAT(parked["error"].string(), HasSubstr("no count of tests"));
  }
};

TEST_F(DocumentedWatcher, InShell) {
  const std::string page = contents_of(source_path("docs/guides/events.md"));
  const std::size_t line = page.find("donelog subscribe builds");
  expect_job_done(
      box.shell(page.substr(line, page.find('\n', line) - line), {.directory = source_path("docs/examples")})
          .out);
}

TEST_F(DocumentedWatcher, InJavaScript) {
  Process node = box.spawn({"/usr/bin/env", "node", source_path("docs/examples/watcher.mjs"), box.store()});
  ASSERT_TRUE(reaches("4 0 1", "builds")) << node.err();
  expect_job_done(node.out());
  box.kill_owner();
  emit({"main"}, "build.passed", R"({"tests":15})");
  EXPECT_TRUE(eventually([&] { return node.out().ends_with("\n5 main 15\n"); })) << node.err();
}

TEST_F(DocumentedWatcher, InCpp) {
  box.ok({"stop"});
  expect_job_done(box.spawn({binary("../examples/watcher"), box.store()}).wait().out);
}

TEST(DocumentedProjection, CountsEachRecordOnceAcrossRuns) {
  const Sandbox box;
  const auto deposit = [&](const std::string& account, const std::string& amount) {
    return box.spawn({binary("../examples/projection"), "bank", account, amount}).wait().out;
  };
  EXPECT_EQ(deposit("alice", "30"), "30\n");
  EXPECT_EQ(deposit("bob", "5"), "5\n");
  EXPECT_EQ(deposit("alice", "12"), "42\n");
}

}  // namespace
}  // namespace donelog::testing
