// The commands from afar, through a real server on loopback or a socket.

#include <unistd.h>

#include <csignal>
#include <map>
#include <thread>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "engine/client/connect.h"
#include "engine/subscription/subscriber.h"
#include "tests/cli/lifecycle.h"

namespace donelog::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::Not;

struct Remote : LifecycleTest {
  void certify(const std::string& name, const std::string& host = "IP:127.0.0.1") const {
    sh(
        fmt::format("openssl req -x509 -newkey ed25519 -nodes -subj /CN={0} -addext subjectAltName={1} -out "
                    "{0}.pem -keyout {0}.key 2>/dev/null",
                    name, host));
  }

  void serve(Words flags) {
    flags.insert(flags.begin(), "serve");
    server.emplace(box.start(flags));
    ASSERT_TRUE(eventually([&] { return server->out().ends_with('\n') || !server->running(); }));
    url = trim(server->out());
    ASSERT_NE(url, "") << server->err();
  }

  // On the same port as before, if there was one.
  void serve_tls() {
    if (url.empty()) certify("cert");
    serve({"--listen", url.empty() ? "127.0.0.1:0" : url.substr(8), "--tls-cert", "cert.pem", "--tls-key",
           "cert.key"});
  }

  // The variables of a caller with a new token, and with no store of its own.
  Launch caller(const std::string& name, const std::string& flags) const {
    sh(fmt::format("donelog token create {0} {1} >{0}.token", name, flags));
    return {.env = {{"DONELOG_URL", url},
                    {"DONELOG_TOKEN_FILE", name + ".token"},
                    {"DONELOG_CA_FILE", "cert.pem"},
                    {"DONELOG_STORE", box / "unused"}}};
  }

  void TearDown() override { EXPECT_NE(access((box / "unused").c_str(), F_OK), 0); }

  std::optional<Process> server;
  std::string url;
};

TEST_F(Remote, TheCommandsWorkAsTheyDoBesideTheStore) {
  serve_tls();
  const Launch admin = caller("admin", "--scope admin");
  sh(R"(donelog start t --team a; donelog beat t; donelog finish t failed --reason QC; donelog wake t
        donelog emit placed order-1 --tag x --expect 0
        seq 3000 | jq -c '{n: ., pad: ("x" * 900)}' | donelog import - --type row --stream rows
        donelog subscribe c --type placed --once --jobs 2 -- cat >handled; donelog verify; donelog audit || true)",
     admin);
  EXPECT_THAT(contents_of(box / "handled"), HasSubstr("order-1"));
  for (const char* words :
       {"status", "log", "streams", "types", "cursors", "stats", "checkpoint", "prove 2"}) {
    const std::string command = fmt::format("donelog {} --json", words);
    EXPECT_EQ(sh(command, admin), sh(command)) << words;
  }
  const Launch collector = caller("lead", "--scope collector --team a");
  for (const char* words : {"inbox", "why t", "hook", "wait t || true"})
    EXPECT_THAT(sh(fmt::format("donelog {} 2>&1", words), collector),
                AllOf(HasSubstr("QC"), Not(HasSubstr("--store")), Not(HasSubstr("no runner"))))
        << words;
  sh("donelog ack t", collector);
  EXPECT_THAT(sh("donelog why t"), HasSubstr("lead"));
  for (const char* words : {"stop", "token list", "backup b", "pickup", "start u --pid 1", "start u --log x"})
    EXPECT_THAT(box.shell(fmt::format("donelog {}", words), admin).err, HasSubstr("DONELOG_URL")) << words;
}

TEST_F(Remote, OnlyLoopbackGoesWithoutTlsAndCertificatesAreVerified) {
  for (const char* address : {"0.0.0.0:0", "[::]:0"})
    EXPECT_THAT(box.run({"serve", "--listen", address}).err, HasSubstr("--tls-cert"));
  serve_tls();
  Launch reader = caller("reader", "--scope read");
  sh("donelog log", reader);
  // A renewal, caught between its two files.
  certify("new");
  sh("cp cert.pem old.pem; cp new.pem cert.pem");
  reader.env["DONELOG_CA_FILE"] = "old.pem";
  sh("donelog log", reader);
  sh("cp new.key cert.key");
  EXPECT_THAT(box.run({"log"}, reader).err, HasSubstr("is not trusted"));
  reader.env["DONELOG_CA_FILE"] = "cert.pem";
  sh("donelog log", reader);
  certify("cert", "DNS:other.invalid");
  EXPECT_THAT(box.run({"log"}, reader).err, HasSubstr("mismatch"));
  reader.env["DONELOG_CA_FILE"].reset();
  EXPECT_THAT(box.run({"log"}, reader).err, HasSubstr("self-signed"));

  if (!can_unshare()) return;
  reader.env["DONELOG_URL"] = "http://192.0.2.1:7411";  // In a network of its own, which has no such host.
  EXPECT_THAT(box.shell("unshare -Urn donelog log", reader).err, HasSubstr("in the clear"));
}

TEST_F(Remote, AnExecutorInNamespacesOfItsOwnFinishesItsTaskAndNothingElse) {
  if (!can_unshare()) GTEST_SKIP() << "This machine has no user namespaces.";
  sh("mkdir -m 755 door; donelog finish other failed");
  serve({"--listen", "unix:" + box / "door/socket"});
  Launch executor = caller("box", "--scope executor --task t");
  executor.env["DONELOG_URL"] = "unix:/door/socket";
  executor.env["DONELOG_TOKEN_FILE"] = "/door/token";
  sh(R"sh(cp box.token door/token; cp "$(command -v donelog)" door; chmod -R a+rX door; chmod 711 .)sh");
  // It has no store, no network and no home. Only root can make it another user on the host too.
  const std::string inside = fmt::format(
      "{}bwrap --unshare-all --uid 4242 --ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 "
      "/lib64 --proc /proc --dev /dev --ro-bind door /door --setenv PATH /door:/usr/bin --chdir / ",
      geteuid() == 0 ? "setpriv --reuid 4242 --regid 4242 --clear-groups " : "");
  for (const char* words : {"status t", "log", "emit t t", "finish other done", "start other", "ack other",
                            "wake other", "redact 1 --reason x", "subscribe c --once"})
    EXPECT_EQ(box.shell(fmt::format("{}donelog {}", inside, words), executor).status, 6) << words;
  sh(inside +
         "donelog run t -- sh -c 'echo last words; donelog beat; donelog finish failed --report /etc/passwd'",
     executor);
  EXPECT_EQ(state(), "failed");
  EXPECT_EQ(status()["output"]["stdout"].string(), "last words\n");
  EXPECT_EQ(status()["open_count"].number(), 1U);
  EXPECT_EQ(status("other")["pickup"].string(), "owed");
}

TEST_F(Remote, ADeathIsNoticedByRunOrBySilence) {
  serve_tls();
  const Launch executor = caller("box", "--scope executor");
  EXPECT_EQ(
      box.shell("MY_KEY=hunter22 donelog run t -- sh -c 'echo $MY_KEY; cat box.token; exit 3'", executor)
          .status,
      3);
  EXPECT_EQ(state(), "died");
  EXPECT_EQ(status()["output"]["stdout"].string(), "[masked]\n[masked]\n");

  sh("donelog run left -- sh -c '(until test -e go; do sleep 0.02; done) >/dev/null 2>&1 &' 2>/dev/null",
     executor);
  EXPECT_EQ(state("left"), "running");
  EXPECT_EQ(status("left")["idle"].string(), "2m");
  write_file(box / "go", "");
  EXPECT_TRUE(becomes("died", "left"));

  const Process run = box.start({"run", "quiet", "--idle", "3s", "--", "sh", "-c",
                                 "for i in $(seq 40); do echo; sleep 0.1; done; echo >printed; sleep 1000"},
                                executor);
  ASSERT_TRUE(appears("printed"));
  EXPECT_EQ(status("quiet")["open_count"].number(), 0U);
  kill(-run.pid(), SIGKILL);
  ASSERT_TRUE(opens(1, "quiet"));
  EXPECT_EQ(status("quiet")["open"].items()[0]["alert"].string(), "idle");
}

TEST_F(Remote, AnEndingThatCannotBeDeliveredIsSavedAndComesBeforeItsExit) {
  serve_tls();
  const Launch executor = caller("box", "--scope executor --task t");
  const Launch other = caller("other", "--scope executor --task u");
  Process run = box.start({"run", "t", "--patience", "500ms", "--", "sh", "-c",
                           "echo >started; until test -e go; do sleep 0.02; done; donelog finish done"},
                          executor);
  ASSERT_TRUE(appears("started"));
  server.reset();
  write_file(box / "go", "");
  const Result result = run.wait();
  EXPECT_EQ(result.status, 5);
  EXPECT_THAT(result.err, HasSubstr("is saved"));
  EXPECT_EQ(state(), "running");

  serve_tls();
  EXPECT_THAT(box.run({"finish", "u", "done"}, other).err, HasSubstr("another token"));
  EXPECT_THAT(box.run({"beat", "t"}, executor).err, HasSubstr("Delivered 2 requests"));
  EXPECT_EQ(state(), "done");
  EXPECT_EQ(count("task.died"), 0U);

  sh("donelog token revoke box");
  EXPECT_THAT(box.run({"finish", "t", "failed"}, executor).err,
              AllOf(HasSubstr("is saved"), HasSubstr("revoked")));
  sh("donelog beat t", caller("box", "--scope executor"));
  EXPECT_EQ(state(), "failed");
}

TEST_F(Remote, ARunThatLivesOnDeliversItsEndingUnderANewToken) {
  serve_tls();
  const Process run = box.start(
      {"run", "t", "--patience", "200ms", "--", "sh", "-c",
       "echo >started; until test -e go; do sleep 0.02; done; donelog finish done; echo >saved; sleep 1000"},
      caller("box", "--scope executor"));
  ASSERT_TRUE(appears("started"));
  server.reset();
  write_file(box / "go", "");
  ASSERT_TRUE(appears("saved"));
  sh("donelog token revoke box");
  caller("box", "--scope executor");
  serve_tls();
  EXPECT_TRUE(becomes("done"));
}

TEST_F(Remote, ARunFailsIfItsEndingIsOnlySavedAndAnotherUrlTellsOfIt) {
  serve_tls();
  Launch executor = caller("box", "--scope executor");
  const std::string end_server = fmt::format("kill -9 {}", server->pid());
  EXPECT_EQ(
      box.run({"run", "t", "--finish-on-exit", "--patience", "200ms", "--", "sh", "-c", end_server}, executor)
          .status,
      5);
  serve({"--listen", box / "socket"});
  executor.env["DONELOG_URL"] = url;
  sh("donelog beat t 2>&1 | sed -n 's/.*this one: //p' | sh; donelog beat t", executor);
  EXPECT_EQ(state(), "done");
}

TEST_F(Remote, ACancelReachesTheExecutorWithItsNextBeatWhichLeavesNoZombie) {
  serve_tls();
  const Launch executor = caller("box", "--scope executor");
  Process run = box.start(
      {"run", "t", "--idle", "2s", "--", "sh", "-c", "echo >started; while echo; do sleep 0.05; done"},
      executor);
  ASSERT_TRUE(appears("started"));
  sh("donelog cancel t");
  EXPECT_EQ(run.wait().status, 128 + SIGTERM);
  EXPECT_EQ(state(), "cancelled");
  if (!can_unshare()) return;
  EXPECT_THAT(
      sh("unshare -Urmpf --mount-proc timeout 60 sh -c 'donelog beat t; cat /proc/[0-9]*/comm'", executor),
      Not(HasSubstr("dial")));
}

TEST_F(Remote, AFollowerGoesOnAcrossKillsAndAStopEndsTheServer) {
  serve_tls();
  const Process follower = box.start({"log", "--follow", "--json"}, caller("reader", "--scope read"));
  for (std::size_t round = 1; round <= 3; ++round) {
    sh("donelog emit t s");
    ASSERT_TRUE(eventually([&] { return json_lines(follower.out()).size() == round; })) << follower.err();
    if (round == 1) serve_tls();
    if (round != 2) continue;
    box.kill_owner();
    EXPECT_TRUE(eventually([&] { return box.owner().has_value(); }));
  }
  sh("donelog stop");
  EXPECT_EQ(server->wait().status, 0);
  EXPECT_FALSE(box.owner());
}

TEST_F(Remote, ASecretIsPrintedOnceAndKeptNowhere) {
  serve_tls();
  const Launch admin = caller("admin", "--scope admin");
  const std::string secret(trim(contents_of(box / "admin.token")));
  EXPECT_THAT(contents_of(box / "admin.token"), MatchesRegex("donelog_token_[0-9a-f]{64}\n"));
  std::string said;
  for (const Launch& launch : {admin, Launch{}}) {
    for (const char* words : {"finish t failed --reason $T", "emit t s --data \"[\\\"$T\\\"]\"",
                              "finish $T done", "ack t --note $T", "status $T", "token revoke $T",
                              "token create $T --scope read", "token list --json", "log --json"})
      said += box.shell(fmt::format("T=$(cat admin.token); donelog {} 2>&1", words), launch).out;
  }
  said += box.shell("DONELOG_TOKEN_FILE=$(cat admin.token) donelog log 2>&1", admin).out;
  const Process follower = box.start({"log", "--follow"}, admin);
  ASSERT_TRUE(eventually([&] { return !follower.out().empty(); }));
  said += sh("cat /proc/[0-9]*/cmdline 2>/dev/null || true") + server->out() + server->err();
  EXPECT_THAT(said, AllOf(HasSubstr("[masked]"), Not(HasSubstr(secret.substr(14)))));

  sh("donelog backup backup; donelog token revoke admin; donelog restore backup --store restored");
  EXPECT_EQ(sh("grep -rlF -f admin.token store backup restored || true"), "");
  EXPECT_EQ(sh("donelog token list --json --store restored"), "");
}

TEST_F(Remote, BadTokensAndAddressesAreRefusedWithTheirCause) {
  sh("donelog token create taken --scope read");
  for (const auto& [command, cause] : std::map<std::string, std::string>{
           {"donelog token create x", "needs a --scope"},
           {"donelog token create x --scope write", "no scope"},
           {"donelog token create taken --scope read", "already"},
           {"donelog token create x --scope read --task t", "narrows only"},
           {"donelog token create x --scope admin,append --stream-prefix a", "Nothing narrows admin"},
           {"donelog token create x --scope append --stream-prefix ''", "empty"},
           {"donelog token create x --scope read --expires 2020-01-01", "has passed"},
           {"donelog token revoke x", "no token"},
           {"donelog serve", "--listen"},
           {"donelog serve --listen 7411", "HOST:PORT"},
           {"donelog serve --listen 127.0.0.1:0 --tls-cert none --tls-key none", "No such file"},
           {"touch file; donelog serve --listen $PWD/file", "no socket"},
           {"DONELOG_URL=127.0.0.1:1 donelog log", "https://HOST:PORT"},
           {"DONELOG_URL=unix:$PWD/none donelog log", "DONELOG_TOKEN_FILE"}}) {
    const Result result = box.shell(command);
    EXPECT_NE(result.status, 0) << command;
    EXPECT_THAT(result.err, HasSubstr(cause)) << command;
  }
  EXPECT_EQ(box.ok({"token", "list"}).column("name"), Words{"taken"});
  EXPECT_EQ(box.shell(R"(sed -i 's/"name":"taken",//' store/donelog.tokens; donelog token list)").status, 4);
}

using Connect = LifecycleTest;

TEST_F(Connect, AProgramSharesTheStoreWithTheCommandAndOutlivesItsOwner) {
  setenv("PATH", binary("").c_str(), /*replace=*/1);
  Connected store = connect(box.store());
  store.cursors().open("c", {});
  Words seen;
  std::jthread watcher([&] {
    deliver(store.cursors(), {.name = "c", .max = 3},
            [&](const Record& record) { seen.push_back(record.stream()); });
  });
  const auto append = [&](const std::string& stream) {
    const Event event(Draft{.id = random_hex(8), .source = "test", .type = "t", .subject = stream});
    store.log().append({&event, 1}, std::array{Expectation{stream, Version{0}}});
  };
  append("a");
  sh("donelog emit t b");
  EXPECT_EQ(error_of([&] { append("b"); })->conflict()->actual, Version{1});
  ASSERT_TRUE(eventually([&] { return store.cursors().list().back().lag == 0; }));
  box.kill_owner();
  append("c");
  watcher.join();
  EXPECT_EQ(seen, (Words{"a", "b", "c"}));
}

}  // namespace
}  // namespace donelog::testing
