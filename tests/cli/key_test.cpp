#include <csignal>

#include <gmock/gmock.h>

#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

const std::string kKey = "5ea1edc011ec7012";
const std::string kExecutorKey = "e8ec070b0de71de7";
const std::string kSection =
    "[key]\nfile = ~/.env.keys\nname = COKACDIR_KEY_ANU\nexecutors = COKACDIR_KEY_DEV1\n";

struct SealedKey : ::testing::Test {
  SealedKey() {
    box.write_in_store("donelog.conf", kSection);
    box.write_in_store("pickup.enabled", "enabled\n");
    save_key(kKey);
  }
  void save_key(const std::string& key) const {
    write_file(box / ".env.keys", "\uFEFFexport COKACDIR_KEY_ANU = \"" + key +
                                      "\" # ours\r\n\r\ntouch executed\r\n" + "COKACDIR_KEY_DEV1='" +
                                      kExecutorKey + "'\r\n");
  }

  // The flags of a pass that sends through the stand-in for cokacdir.
  static Words pass(const Words& more = {}) {
    Words words{"pickup",
                "--once",
                "--json",
                "--cokacdir",
                "-100123",
                "--cokacdir-program",
                source_path("tests/support/cokacdir-stand-in")};
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }
  std::vector<Json> schedules() const { return json_lines(contents_of(box / "schedules")); }
  Words inbox() const { return box.ok({"inbox"}).column("pickup"); }

  Sandbox box;
};

TEST_F(SealedKey, IsInNoFileOutputOrArgumentThoughEveryoneRepeatsIt) {
  const Result result = box.shell(
      R"sh(exec 2>&1
    donelog start a --team "$K" --schedule-id "$E"
    donelog finish a failed --reason "401 for $K" --report "/r/$E.md" --data "{\"$E\":[\"\\u0035${K:1}\"]}"
    donelog finish "t-$K" done; donelog start "t-$K"; donelog finish a "$K"; donelog ack "$K"
    donelog emit note s --data "\"$K\""; donelog emit note "$E"
    donelog pickup --once --backoff 0s -- sh -c 'cat >>calls; echo "got $DONELOG_WAKE_KEY" | tee /dev/stderr; exit 1'
    pass() { donelog pickup --once --backoff 0s --cokacdir 7 --cokacdir-program "$STAND_IN"; }
    BEFORE='refuse 1 "bad key $key"' pass
    pass
    donelog log; donelog status --json; donelog inbox
    cat calls; find store -type f -exec cat {} +
    donelog stop; find store -type f -exec cat {} +; find store)sh",
      {.env = {
           {"K", kKey}, {"E", kExecutorKey}, {"STAND_IN", source_path("tests/support/cokacdir-stand-in")}}});
  for (const char* sign :
       {"401 for [masked]", "/r/[masked].md", R"({"[masked]":["[masked]"]})", "got [masked]",
        "bad key [masked]", "the task's id holds a sealed key", "WAKE_SENT", "--key-stdin"}) {
    EXPECT_NE(result.out.find(sign), std::string::npos) << sign;
  }
  // Less the first character, which an escape hid.
  EXPECT_EQ(result.out.find(kKey.substr(1)), std::string::npos);
  EXPECT_EQ(result.out.find(kExecutorKey), std::string::npos);
  ASSERT_THAT(schedules(), SizeIs(1));
  EXPECT_EQ(schedules()[0]["key"].string(), kKey);
  EXPECT_NE(box.shell("test -e executed").status, 0);
}

TEST_F(SealedKey, AnEventThatHoldsOneIsRefusedInEachMode) {
  box.ok({"emit", "note", "s"});
  const std::string binary_mode = "-H ce-specversion:1.0 -H ce-id:1 -H ce-source:s -H ce-type:t ";
  const auto post = [&](const std::string& flags, const std::string& body) {
    return box
        .shell("curl -s --unix-socket store/donelog.sock http://donelog/v1/events --data-binary @- " + flags,
               {.input = body})
        .out;
  };
  const std::pair<std::string, std::string> cases[] = {
      {binary_mode + "-H ce-token:%35" + kKey.substr(1), "{}"},
      {binary_mode + "-H content-type:application/octet-stream", "\xFF" + kKey},
      {"",
       R"([{"specversion":"1.0","id":"1","source":"s","type":"t","data":"\u0035)" + kKey.substr(1) + "\"}]"},
  };
  for (const auto& [flags, body] : cases)
    EXPECT_THAT(post(flags, body), HasSubstr("holds a sealed key")) << flags;
  EXPECT_THAT(post(binary_mode + "-H 'ce-time:" + kKey + "'", "{}"), Not(HasSubstr(kKey)));
  EXPECT_THAT(box.records(), SizeIs(1));
  EXPECT_THAT(post(binary_mode + "-H content-type:application/octet-stream", "\xFF"), HasSubstr("position"));
}

TEST_F(SealedKey, TheOwnerFollowsEditsAndOutlastsABrokenOne) {
  const auto status_of = [&](const std::string& text) { return box.run({"emit", "note", text}).status; };
  box.write_in_store("donelog.conf", "");
  box.ok({"finish", "early", "failed", "--reason", kKey});
  const auto owner = box.owner();

  box.write_in_store("donelog.conf", kSection);
  EXPECT_EQ(status_of(kKey), 2);
  EXPECT_THAT(box.ok({"status"}).column("reason"), ElementsAre("[masked]"));
  EXPECT_EQ(box.run(pass()).status, 0);
  EXPECT_THAT(contents_of(box / "calls"), Not(HasSubstr(kKey)));

  EXPECT_EQ(status_of("0123456789abcdef"), 0);
  save_key("0123456789abcdef");
  EXPECT_EQ(status_of("0123456789abcdef"), 2);
  write_file(box / ".env.keys", "");
  EXPECT_EQ(status_of("0123456789abcdef"), 2);
  EXPECT_EQ(box.owner(), owner);
}

TEST_F(SealedKey, IsMaskedByAnOwnerThatStartsWhileItCannotBeRead) {
  box.ok({"finish", "early", "done"});
  const std::string reason = "검수 " + kKey + kExecutorKey + "!";
  const char* const breaks[] = {": >.env.keys", "rm .env.keys", "mkdir .env.keys", "rm store/donelog.conf"};
  for (int number = 0; const char* breaking : breaks) {
    SCOPED_TRACE(breaking);
    box.ok({"stop"});
    ASSERT_EQ(box.shell(breaking).status, 0);
    const std::string task = "t" + std::to_string(++number);
    box.ok({"finish", task, "failed", "--reason", reason});
    EXPECT_THAT(box.ok({"log", "--stream", task}).out, HasSubstr("검수 [masked][masked]!"));
    EXPECT_EQ(box.run({"emit", "note", "s", "--data", R"("\u0035)" + kKey.substr(1) + '"'}).status, 2);
    box.ok({"emit", "note", "s"});
  }
  // With no owner to reach, the client saves the ending.
  box.ok({"stop"});
  EXPECT_EQ(box.shell("rm store/head; donelog finish late failed --reason 'got " + kKey + "'").status, 5);
  const std::string files = box.shell("find store -type f -exec cat {} +").out;
  EXPECT_NE(files.find("got [masked]"), std::string::npos);
  EXPECT_EQ(files.find(kKey), std::string::npos);
}

TEST_F(SealedKey, OneThatHasNeverBeenReadCostsNoTextAndNoEvent) {
  box.shell("rm .env.keys");
  box.ok({"finish", "a", "failed", "--reason", "QC", "--data", R"({"tests":41})"});
  box.ok({"emit", "note", "s"});
  EXPECT_THAT(box.ok({"status", "a"}).column("reason"), ElementsAre("QC"));
  EXPECT_THAT(box.ok({"log"}).out, HasSubstr(R"({"tests":41})"));
  EXPECT_THAT(box.run({"doctor"}).out, HasSubstr("cannot be kept out of the log"));

  save_key(kKey);
  box.ok({"finish", "c", "failed", "--reason", "got " + kKey});
  EXPECT_THAT(box.ok({"status", "c"}).column("reason"), ElementsAre("got [masked]"));
}

TEST_F(SealedKey, LeavesNoPartWhereTextIsCutShort) {
  const Result refused = box.run({"finish", "t", std::string(70, 'x') + kKey});
  EXPECT_THAT(refused.err, HasSubstr("x[masked]…"));

  box.shell("mkdir m");
  write_file(box / "m/t.done", R"({"reason":")" + std::string(32 * 1024 - 10, 'x') + kKey + "\"}");
  box.ok({"adopt", "m"});
  const std::string log = box.ok({"log"}).out;
  EXPECT_NE(log.find("x[masked]…"), std::string::npos);
  EXPECT_EQ(log.find(kKey.substr(0, 8)), std::string::npos);
}

TEST_F(SealedKey, IsMaskedInAnEndingThatWasSavedWhileItsFileWasBroken) {
  box.ok({"finish", "early", "done"});
  write_file(box / ".env.keys", "");
  write_file(box / "saved", R"({"id":"1","task":"t","state":"failed","reason":")" + kKey + "\"}");
  box.shell("mv saved store/unrecorded/1.finish.json");
  ASSERT_TRUE(eventually([&] { return !box.ok({"log", "--stream", "t"}).out.empty(); }));
  EXPECT_THAT(box.ok({"log"}).out, Not(HasSubstr(kKey)));
}

TEST_F(SealedKey, NothingIsClaimedWhileItIsMissingOrAnExecutors) {
  box.ok({"finish", "a", "done"});
  const std::size_t records = box.records().size();
  const auto expect_held = [&](const Words& words, const char* verdict) {
    const Result result = box.run(words);
    EXPECT_EQ(result.status, 1) << result;
    EXPECT_THAT(result.column("verdict"), ElementsAre(verdict));
    EXPECT_THAT(result.out + result.err, Not(HasSubstr(kExecutorKey)));
  };
  const Words command{"pickup", "--once", "--json", "--", "true"};
  for (const Words& words : {pass(), command}) {
    save_key("");
    expect_held(words, "SEALED_KEY_MISSING");
    save_key(kExecutorKey);
    expect_held(words, "SELF_COLLECTOR_FORBIDDEN");
  }
  box.write_in_store("donelog.conf", "");
  expect_held(pass(), "SEALED_KEY_MISSING");
  EXPECT_THAT(box.records(), SizeIs(records + 2)) << "each cause is recorded once";
  EXPECT_EQ(box.run(command).status, 0);
  EXPECT_THAT(inbox(), ElementsAre("sent"));
}

TEST_F(SealedKey, ARunnerSendsOnceTheKeyIsMended) {
  save_key("");
  box.ok({"finish", "a", "done"});
  const Process runner = box.start({"pickup", "--", "sh", "-c", "printenv DONELOG_WAKE_KEY >got"});
  ASSERT_TRUE(eventually([&] { return runner.out().starts_with("SEALED_KEY_MISSING"); }));
  save_key(kKey);
  EXPECT_TRUE(eventually([&] { return contents_of(box / "got") == kKey + "\n"; }));
}

using Cokacdir = SealedKey;

TEST_F(Cokacdir, SchedulesOneRunFromTheHomeDirectoryAndKeepsOnlyTheId) {
  box.ok({"finish", "a", "failed", "--reason", "검수 실패"});
  const Result result = box.run(pass(), {.directory = "/"});
  ASSERT_THAT(schedules(), SizeIs(1)) << result;
  const Json schedule = schedules()[0];
  EXPECT_THAT(schedule["prompt"].string(), StartsWith("donelog wake " + result.column("wake").at(0)));
  EXPECT_THAT(schedule["prompt"].string(), HasSubstr("검수 실패"));
  EXPECT_EQ(schedule["chat"].string(), "-100123");
  EXPECT_EQ(schedule["once"].string(), "yes");
  EXPECT_LE(parse_date_time(schedule["at"].string(), Zone::kUtc).value(), SystemClock().now());
  EXPECT_THAT(box.records().back().text, HasSubstr("C0FFEE00"));
}

TEST_F(Cokacdir, AnOldBuildFailsCleanlyUntilTheKeyIsInArgv) {
  box.ok({"finish", "a", "done"});
  const Launch old{.env = {{"DIALECT", "old"}}};
  const Result result = box.run(pass({"--backoff", "0s"}), old);
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.column("verdict"), ElementsAre("WAKE_BUILT", "WAKE_FAILED"));
  EXPECT_THAT(result.out, HasSubstr("--key-in-argv"));
  EXPECT_THAT(schedules(), IsEmpty());
  EXPECT_EQ(box.run(pass({"--key-in-argv"}), old).status, 0);
  EXPECT_EQ(schedules().at(0)["key"].string(), kKey);
}

TEST_F(Cokacdir, OnlyProofMakesAWakeSentAndOnlyARefusalMakesItFailed) {
  struct Case {
    const char* when;
    const char* does;
    const char* verdict;
  };
  const Case cases[] = {
      {"AFTER", "kill -9 $$", "WAKE_SENT"},
      {"AFTER", "exit 101", "WAKE_SENT"},
      {"AFTER", "echo a notice; trap 'exit 1' EXIT", "WAKE_SENT"},
      {"BEFORE", "kill -9 $$", "WAKE_UNCERTAIN"},
      {"BEFORE", R"(echo '{"status":"ok"}'; exit 0)", "WAKE_UNCERTAIN"},
      {"AFTER", ": >schedules; exit 137", "WAKE_UNCERTAIN"},
      {"BEFORE", "refuse 1 'the disk is full'", "WAKE_FAILED"},
  };
  for (int number = 0; const Case& c : cases) {
    box.ok({"finish", "t" + std::to_string(++number), "done"});
    EXPECT_THAT(box.run(pass(), {.env = {{c.when, c.does}}}).column("verdict"),
                ElementsAre("WAKE_BUILT", c.verdict))
        << c.does;
  }
}

TEST_F(Cokacdir, TheListSettlesAWakeWhoseRunnerDied) {
  for (const char* when : {"AFTER", "BEFORE"}) {
    box.ok({"finish", when, "done"});
    EXPECT_EQ(box.run(pass(), {.env = {{when, "kill -9 $PPID; exit"}}}).status, 128 + SIGKILL);
    box.run(pass());
  }
  EXPECT_THAT(inbox(), ElementsAre("sent", "uncertain"));
  EXPECT_THAT(schedules(), SizeIs(1));
}

TEST_F(Cokacdir, AWakeThatNobodyAcknowledgesEarnsOneLabelledReminder) {
  box.ok({"finish", "a", "done"});
  ASSERT_TRUE(
      eventually([&] { return box.run(pass({"--remind", "1ms"})).status == 0 && schedules().size() > 1; }));
  for (int i = 0; i < 3; ++i) box.run(pass({"--remind", "1ms"}));
  ASSERT_THAT(schedules(), SizeIs(2));
  EXPECT_THAT(schedules()[0]["prompt"].string(), StartsWith("donelog wake"));
  EXPECT_THAT(schedules()[1]["prompt"].string(), StartsWith("REMINDER"));
}

TEST_F(Cokacdir, ASenderOnTheCommandLineGoesBeforeOneInTheSettings) {
  EXPECT_EQ(box.run(pass({"--", "true"})).status, 2);
  EXPECT_EQ(box.run({"pickup", "--once", "--cokacdir", "@ops"}).status, 2);
  box.write_in_store("donelog.conf", kSection + "[pickup]\ncommand = false\n");
  box.ok({"finish", "a", "done"});
  EXPECT_EQ(box.run(pass()).status, 0);
  box.write_in_store("donelog.conf", kSection + "[pickup]\ncokacdir = 7\ncokacdir-program = false\n");
  box.ok({"finish", "b", "done"});
  EXPECT_EQ(box.run({"pickup", "--once", "--", "true"}).status, 0);
}

}  // namespace
}  // namespace donelog::testing
