#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <stdexcept>
#include <thread>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

struct Keeping : ::testing::Test {
  // Turns sending on in `store`, makes one pass, and returns its verdicts.
  Words pick_up(const std::string& store) const {
    write_file(store + "/pickup.enabled", "enabled\n");
    return box.ok({"pickup", "--once", "--remind", "1ms", "--store", store, "--", "true"}).column("verdict");
  }
  Result at_copy(Words arguments) const {
    arguments.insert(arguments.begin(), {"--store", copy});
    return box.ok(arguments);
  }
  void fill(int events) const {
    ASSERT_EQ(
        box.shell(fmt::format(R"(seq {} | sed 's/.*/{{"n":&}}/' | donelog import - --type t --stream s)",
                              events))
            .status,
        0);
  }
  Process owner_with_temporary() const {
    fs::create_directory(temporary);
    Process owner = box.spawn({binary("donelogd"), "--store", box.store()}, {.env = {{"TMPDIR", temporary}}});
    EXPECT_TRUE(eventually([&] { return box.owner() == owner.pid(); }));
    return owner;
  }
  // Starts a command, and freezes the owner at a moment when it has a folder in `temporary` to work in.
  Process caught_midway(const Words& arguments) const {
    const pid_t owner = box.owner().value();
    const auto is_midway = [&] {
      return std::ranges::any_of(fs::directory_iterator(temporary),
                                 [](const fs::path& folder) { return fs::exists(folder / "db"); });
    };
    for (int tries = 0; tries < 100; ++tries) {
      fs::remove_all(backup);
      Process command = box.start(arguments);
      while (command.running() && !is_midway()) std::this_thread::yield();
      kill(owner, SIGSTOP);
      if (is_midway()) return command;
      kill(owner, SIGCONT);
      command.wait();
    }
    throw std::runtime_error("the work was never seen under way");
  }

  Sandbox box;
  std::string temporary = box / "temporary";
  std::string backup = box / "backup";
  std::string copy = box / "copy";
};

TEST_F(Keeping, ABackupUnderSixteenWritersRestoresToAPrefixWithAllThatWasAcknowledged) {
  fill(2000);
  std::atomic<std::uint64_t> acknowledged = 0;
  std::vector<std::jthread> writers(16);
  for (auto& writer : writers) {
    writer = std::jthread([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        const std::uint64_t position = box.ok({"emit", "t", "s"}).row()["position"].number();
        for (auto seen = acknowledged.load();
             seen < position && !acknowledged.compare_exchange_weak(seen, position);)
          continue;
      }
    });
  }
  ASSERT_TRUE(eventually([&] { return acknowledged > 2100; }));
  const std::uint64_t before = acknowledged;
  const std::uint64_t size = box.ok({"backup", backup}).row()["size"].number();
  writers.clear();
  EXPECT_GE(size, before);

  for (const auto& entry : fs::recursive_directory_iterator(backup)) {
    EXPECT_TRUE(!entry.is_regular_file() || entry.hard_link_count() == 1) << entry;
  }
  EXPECT_EQ(fs::status(backup).permissions(), fs::perms::owner_all);
  EXPECT_EQ(at_copy({"restore", backup}).row()["size"].number(), size);
  EXPECT_TRUE(at_copy({"log", "--to", std::to_string(size)}).out ==
              box.ok({"log", "--to", std::to_string(size)}).out);
  EXPECT_TRUE(at_copy({"verify"}).row()["ok"].boolean());
}

TEST_F(Keeping, ARestoreSendsNothingThatMayHaveGoneOut) {
  box.ok({"finish", "acked", "done"});
  box.ok({"ack", "acked"});
  box.ok({"finish", "owed", "failed"});
  box.ok({"finish", "quiet", "failed", "--no-wake"});
  Process executor = box.spawn({"/bin/sleep", "600"});
  box.ok({"start", "running", "--pid", std::to_string(executor.pid())});
  write_file(box / "checkpoint", box.run({"checkpoint"}).out);
  box.ok({"backup", backup});
  write_file(box / "export", "\xEF\xBB\xBF" + box.ok({"log"}).out + "\r\n");
  box.ok({"finish", "running", "done"});
  fs::create_directory(box / "markers");
  write_file(box / "markers/later.done", "");
  executor.signal(SIGKILL);
  executor.wait();

  for (const std::string& from : {backup, box / "export"}) {
    SCOPED_TRACE(from);
    copy += "2";
    fs::create_directory(copy);
    write_file(copy + "/pickup.enabled", "enabled\n");
    const Json restored = at_copy({"restore", from}).row();
    EXPECT_EQ(restored["epoch"].number(), 2U);
    EXPECT_FALSE(fs::exists(copy + "/pickup.enabled"));
    EXPECT_THAT(at_copy({"status"}).column("pickup"), ElementsAre("acked", "uncertain", "held", "uncertain"));
    EXPECT_THAT(pick_up(copy), ElementsAre());
    EXPECT_THAT(at_copy({"pickup", "--once", "--watch", box / "markers", "--", "true"}).out,
                Not(HasSubstr("WAKE_")));
    EXPECT_THAT(at_copy({"status", "later"}).column("pickup"), ElementsAre("adopted"));
    at_copy({"wake", "owed"});
    EXPECT_THAT(pick_up(copy), ElementsAre("WAKE_BUILT", "WAKE_SENT"));
    EXPECT_EQ(restored["signing_key"].boolean(), from == backup);
    if (from == backup) at_copy({"verify", "--checkpoint", box / "checkpoint"});
  }
}

TEST_F(Keeping, ABackupIsOnlyRead) {
  Process executor = box.spawn({"/bin/sleep", "600"});
  box.ok({"start", "t", "--pid", std::to_string(executor.pid())});
  box.ok({"backup", backup});
  executor.signal(SIGKILL);
  executor.wait();
  const std::string sums = "cd backup && cat head db/* | cksum";
  const std::string before = box.shell(sums).out;

  EXPECT_THAT(box.ok({"status", "--store", backup}).column("state"), ElementsAre("running"));
  const Result refused = box.run({"emit", "t", "s", "--store", backup});
  EXPECT_EQ(refused.status, 5);
  EXPECT_THAT(refused.err, HasSubstr("donelog restore"));
  box.ok({"verify", "--store", backup});
  box.ok({"stop", "--store", backup});
  EXPECT_EQ(box.shell(sums).out, before);
}

TEST_F(Keeping, ABackupRefusesASubscriberBeforeItDelivers) {
  box.ok({"subscribe", "old", "--once"});
  box.ok({"emit", "t", "s"});
  box.ok({"backup", backup});
  for (const char* rest : {"old --once", "new --once", "old", "old --once -- touch handled"}) {
    const Result refused = box.shell(std::string("donelog --store backup subscribe ") + rest);
    EXPECT_EQ(refused.status, 5) << rest;
    EXPECT_EQ(refused.out, "") << rest;
    EXPECT_THAT(refused.err, HasSubstr("donelog log --store"));
  }
  EXPECT_NE(box.shell("test -e handled").status, 0);
}

TEST_F(Keeping, NeitherCommandOverwritesOrGuesses) {
  box.ok({"emit", "t", "s"});
  box.ok({"backup", backup});
  write_file(box / "notes", "not an export\n");
  write_file(box / "empty", "\n");
  const std::pair<Words, int> cases[] = {
      {{"backup", backup}, 3},
      {{"backup", box.path()}, 3},
      {{"backup", box.store() + "/inside"}, 2},
      {{"restore", backup}, 3},
      {{"restore", box / "nowhere", "--store", copy}, 1},
      {{"restore", box / "notes", "--store", copy}, 4},
      {{"restore", box / "empty", "--store", copy}, 2},
      {{"restore", box.store(), "--store", copy}, 5},
      {{"log", "--store", copy}, 1},
  };
  for (const auto& [arguments, status] : cases) {
    const Result result = box.run(arguments);
    EXPECT_EQ(result.status, status) << arguments[0] << ' ' << arguments[1] << result;
    EXPECT_THAT(result.err, HasSubstr("hint"));
  }
}

TEST_F(Keeping, AnInterruptedRestoreLeavesAWholeStoreOrNone) {
  fill(20'000);
  box.ok({"backup", backup});
  int interrupted = 0;
  for (const char* sign : {"incoming", "incoming/db/CURRENT", "head"}) {
    Process restore = box.start({"restore", backup, "--store", copy});
    ASSERT_TRUE(eventually([&] { return fs::exists(copy + '/' + sign) || !restore.running(); }));
    kill(-restore.pid(), SIGKILL);
    restore.wait();
    const Result log = box.run({"log", "--json", "--last", "1", "--store", copy});
    if (log.status == 0) break;
    EXPECT_THAT(log.err, HasSubstr("no store"));
    ++interrupted;
  }
  EXPECT_GT(interrupted, 0);
  EXPECT_EQ(at_copy({"verify"}).row()["size"].number(), 20'001U);
}

TEST_F(Keeping, AFollowerFromTheLostFutureGetsAMismatchOnceTheLogHasRegrown) {
  box.ok({"emit", "t", "s"});
  box.ok({"backup", backup});
  for (int i = 0; i < 3; ++i) box.ok({"emit", "lost", "s"});
  const std::string follow =
      R"(curl -sN --max-time 60 --unix-socket "$DONELOG_STORE/donelog.sock" -H 'Accept: text/event-stream' )";
  const std::string id =
      box.shell(follow +
                R"('http://localhost/v1/events?from=4&to=4' | sed -n 's/^id: //p' | tail -n 1 | tr -d '\n')")
          .out;
  ASSERT_THAT(id, StartsWith("4"));

  box.ok({"stop"});
  fs::remove_all(box.store());
  box.ok({"restore", backup});
  for (int i = 0; i < 5; ++i) box.ok({"emit", "regrown", "s"});
  EXPECT_THAT(box.shell(follow + "-i -H 'Last-Event-ID: " + id + "' http://localhost/v1/events").out,
              StartsWith("HTTP/1.1 409"));
}

TEST_F(Keeping, SalvageSaysWhatWasLostAndMovesCursorsBack) {
  for (int i = 0; i < 5; ++i) box.ok({"emit", "t", "s", "--data", fmt::format(R"("record-{}")", i + 1)});
  box.ok({"subscribe", "watcher", "--once"});
  box.kill_owner();
  for (const auto& entry : fs::directory_iterator(box.store() + "/db")) {
    const std::size_t at =
        entry.path().extension() == ".log" ? contents_of(entry.path()).find("record-4") : std::string::npos;
    if (at != std::string::npos) fs::resize_file(entry, at);
  }
  const Result damaged = box.run({"log"});
  EXPECT_EQ(damaged.status, 4);
  EXPECT_THAT(damaged.err, HasSubstr("--salvage"));
  EXPECT_EQ(box.run({"restore", box.store(), "--store", copy}).status, 4);

  const Json restored = at_copy({"restore", box.store(), "--salvage"}).row();
  EXPECT_EQ(restored["size"].number(), 5U);
  EXPECT_EQ(restored["lost"].number(), 2U);
  EXPECT_EQ(restored["gaps"].text, R"([{"first":4,"last":5}])");
  at_copy({"emit", "t", "s"});
  EXPECT_THAT(at_copy({"subscribe", "watcher", "--once"}).column("position"),
              ::testing::IsSupersetOf({"4", "5"}));
}

TEST_F(Keeping, SalvageRecordsTheEndingsThatTheDamagedStoreCouldNotTake) {
  Process executor = box.spawn({"/bin/sleep", "600"});
  box.ok({"start", "t", "--pid", std::to_string(executor.pid())});
  box.ok({"stop"});
  fs::remove(box.store() + "/db/CURRENT");
  ASSERT_EQ(box.run({"finish", "t", "failed", "--reason", "QC"}).status, 5);
  write_file(box.store() + "/unrecorded/junk", "no request");
  executor.signal(SIGKILL);
  executor.wait();
  const std::string saved = box.shell(R"(ls "$DONELOG_STORE/unrecorded")").out;

  EXPECT_EQ(at_copy({"restore", box.store(), "--salvage"}).row()["unrecorded"].number(), 1U);
  const Json status = at_copy({"inbox"}).row();
  EXPECT_EQ(status["reason"].string(), "QC");
  EXPECT_EQ(status["pickup"].string(), "uncertain");
  EXPECT_EQ(status["open"].items().size(), 1U);
  EXPECT_EQ(box.shell(R"(ls "$DONELOG_STORE/unrecorded")").out, saved);
}

TEST_F(Keeping, LongWorkStartsAgainAfterItsOwnersDeathAndLeavesNoScratch) {
  for (const Words& arguments : {Words{"verify"}, Words{"backup", backup}}) {
    Process first = owner_with_temporary();
    box.ok({"emit", "t", "s"});
    Process command = caught_midway(arguments);
    command.signal(SIGSTOP);  // Or it would start the next owner itself.
    first.signal(SIGKILL);
    first.wait();
    const Process second = owner_with_temporary();
    command.signal(SIGCONT);
    const Result result = command.wait();
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_TRUE(fs::is_empty(temporary));
    box.ok({"stop"});
  }
  EXPECT_EQ(box.ok({"log", "--store", backup}).out, box.ok({"log"}).out);
}

TEST_F(Keeping, ABackupWhoseClientHangsUpIsWholeOrCanBeTakenAgain) {
  const Process owner = owner_with_temporary();
  box.ok({"emit", "t", "s"});
  Process command = caught_midway({"backup", backup});
  command.signal(SIGKILL);
  command.wait();
  owner.signal(SIGCONT);
  ASSERT_TRUE(eventually([&] { return !fs::exists(backup + "/incoming") && fs::is_empty(temporary); }));
  if (!fs::exists(backup + "/head")) box.ok({"backup", backup});
  EXPECT_EQ(box.ok({"verify", "--store", backup}).row()["size"].number(), 1U);
  EXPECT_EQ(box.owner(), owner.pid());
}

TEST_F(Keeping, RebuildChangesNoStateAndSendsNothingAgainEvenIfKilled) {
  fill(20'000);
  for (const char* task : {"a", "b", "c"}) box.ok({"finish", task, "failed", "--reason", task});
  write_file(box.store() + "/pickup.enabled", "enabled\n");
  box.ok({"pickup", "--once", "--", "true"});
  box.ok({"ack", "b"});
  const std::string before = box.ok({"status"}).out;

  Process rebuild = box.start({"rebuild"});
  for (int i = 0; i < 2; ++i) {
    std::this_thread::sleep_for(60ms);  // Any moment will do.
    box.kill_owner();
  }
  rebuild.wait();
  EXPECT_EQ(box.ok({"status"}).out, before);
  box.ok({"rebuild"});
  EXPECT_EQ(box.ok({"status"}).out, before);
  EXPECT_EQ(box.ok({"pickup", "--once", "--", "true"}).out, "");
  box.ok({"verify"});
}

TEST_F(Keeping, RedactingAnEndingTakesItsResultsAndKeepsStateAndProofs) {
  box.ok({"finish", "t", "failed", "--reason", "token hunter2", "--report", "hunter2.md"});
  box.ok({"finish", "t", "failed", "--data", R"({"token":"hunter2"})"});
  box.ok({"finish", "t", "blocked", "--reason", "kept"});
  box.run(
      {"subscribe", "watcher", "--once", "--retries", "0", "--", "sh", "-c", "grep -o hunter2 >&2; exit 1"});
  write_file(box / "checkpoint", box.run({"checkpoint"}).out);
  const std::string search =
      R"(grep -rl hunter2 "$DONELOG_STORE"; donelog log --json | grep hunter2; donelog cursors parked watcher --json | grep hunter2)";
  ASSERT_NE(box.shell(search).out, "");

  EXPECT_EQ(box.run({"redact", "2"}).status, 2);
  EXPECT_EQ(box.ok({"redact", "2", "--reason", "a token"}).row()["stubs"].text, "[1,2,3]");
  EXPECT_EQ(box.shell(search).out, "");
  EXPECT_THAT(box.run({"log", "--to", "1"}).out, HasSubstr("[redacted]"));
  EXPECT_TRUE(box.ok({"redact", "3", "--reason", "a token"}).row()["duplicate"].boolean());
  EXPECT_EQ(box.run({"redact", "6", "--reason", "the redaction"}).status, 2);
  EXPECT_EQ(box.run({"redact", "7", "--reason", "nothing"}).status, 1);

  const std::string status = box.ok({"status"}).out;
  EXPECT_THAT(status,
              ::testing::AllOf(HasSubstr(R"("reason":"[redacted]")"), HasSubstr(R"("reason":"kept")")));
  box.ok({"verify", "--checkpoint", box / "checkpoint"});
  box.ok({"rebuild"});
  EXPECT_EQ(box.ok({"status"}).out, status);
  const Result outsider = box.shell(
      R"sh(donelog log --json | donelog verify --export - --checkpoint checkpoint --key "$(donelog checkpoint --key)")sh");
  EXPECT_EQ(outsider.status, 0) << outsider;
}

}  // namespace
}  // namespace donelog::testing
