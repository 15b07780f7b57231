#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <future>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "cli/protocol/local_connection.h"
#include "cli/protocol/task_routes.h"
#include "engine/base/text.h"
#include "engine/client/owner_discovery.h"
#include "engine/client/remote_log.h"
#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;

const Words kEmit = {"emit", "note", "s"};

std::string proc(pid_t pid, std::string_view name) {
  return fmt::format("/proc/{}/{}", pid, name);
}

Event event(const std::string& id, const std::string& stream = "s") {
  return Event(Draft{.id = id,
                     .source = "test",
                     .type = "note",
                     .subject = stream,
                     .data = {json::quote(std::string(500, 'x'))}});
}

class Owner : public ::testing::Test {
 protected:
  http::Response send(http::Request request, const Words& fields = {}) const {
    for (std::size_t i = 0; i < fields.size(); i += 2) request.fields.add(fields[i], fields[i + 1]);
    return http::Client(http::connect_to(socket_path(box.store()))).exchange(request);
  }

  // Returns once the connection has made a wait, so that a stop from then on is one that it must see.
  std::future<bool> follow(const std::stop_token& stop = {}) {
    const Position head = log.head();
    EXPECT_FALSE(log.wait({}, head, 1ms, {}));
    return std::async(std::launch::async, [this, head, stop] { return log.wait({}, head, 100s, stop); });
  }

  const Sandbox box;
  LocalConnection connection{box.store(), IfMissing::kCreate};
  RemoteLog log{connection};
};

TEST_F(Owner, IsStartedOnceByManyClients) {
  const std::string counter = fmt::format("#!/bin/sh\necho >> {}\nexec {} \"$@\"\n",
                                          shell_word(box / "starts"), shell_word(binary("donelogd")));
  write_file(box / "donelogd", counter);
  fs::permissions(box / "donelogd", fs::perms::owner_all);
  fs::copy_file(binary("donelog"), box / "donelog");
  const Result result = box.shell("seq 50 | xargs -P 50 -n 1 ./donelog emit note");
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(box.records().size(), 50);
  EXPECT_EQ(contents_of(box / "starts"), "\n");
}

TEST_F(Owner, KeepsNothingOfItsStarter) {
  const Result result = box.shell("trap '' HUP; exec 7>kept; SECRET=hush donelog emit note s 2>&1 | cat");
  ASSERT_EQ(result.status, 0) << result;
  const pid_t owner = box.owner().value();
  EXPECT_THAT(contents_of(proc(owner, "environ")), Not(HasSubstr("hush")));
  EXPECT_EQ(fs::read_symlink(proc(owner, "cwd")), "/");
  EXPECT_NE(getsid(owner), getsid(0));
  const std::string status = contents_of(proc(owner, "status"));
  EXPECT_EQ(std::stoull(status.substr(status.find("SigIgn:") + 7), nullptr, 16) & (1U << (SIGHUP - 1)), 0);
  for (const auto& fd : fs::directory_iterator(proc(owner, "fd"))) {
    std::error_code closed_meanwhile;
    EXPECT_THAT(fs::read_symlink(fd, closed_meanwhile).string(), Not(::testing::EndsWith("kept")));
  }
}

TEST_F(Owner, KeepsTheStorePrivateAndLeavesASharedFolderItsMode) {
  ASSERT_EQ(box.shell("umask 0; mkdir store; mkdir -m 755 shared; touch shared/notes; donelog emit note s && "
                      "donelog emit note s --store shared")
                .status,
            0);
  EXPECT_EQ(box.shell("find store shared -perm /077 ! -name notes").out, "shared\n");
}

TEST_F(Owner, ServesAnyPathToItsStore) {
  const std::string deep = "a b/한글/" + std::string(150, 'x');
  box.ok({"emit", "note", "s", "--store", deep});
  fs::create_directory_symlink(box / deep, box / "link");
  std::uint64_t position = 1;
  for (const std::string& path :
       {box / deep, std::string("link"), "./link/../" + std::string(150, 'x') + "/"}) {
    EXPECT_EQ(box.ok({"emit", "note", "s", "--store", path}).row()["position"].number(), ++position);
  }
}

TEST_F(Owner, LeavesForEachReasonAndIsStartedAgain) {
  const std::pair<const char*, std::function<void(pid_t)>> cases[] = {
      {"SIGTERM", [](pid_t owner) { kill(owner, SIGTERM); }},
      {"SIGINT", [](pid_t owner) { kill(owner, SIGINT); }},
      {"stop", [&](pid_t) { box.ok({"stop"}); }},
      {"a newer client",
       [&](pid_t) {
         EXPECT_EQ(send({.method = "GET", .target = "/v1/head"}, {"Donelog-Version", "0.0.1"}).status, 200);
         EXPECT_EQ(send({.method = "GET", .target = "/v1/head"}, {"Donelog-Version", "99.0.0"}).status, 503);
       }},
      {"a lost socket", [&](pid_t) { fs::remove(socket_path(box.store())); }},
  };
  std::uint64_t position = 0;
  for (const auto& [name, cause] : cases) {
    SCOPED_TRACE(name);
    EXPECT_EQ(log.append(std::array{event(name)}, {}).at(0).position, Position{++position});
    const pid_t owner = box.owner().value();
    cause(owner);
    EXPECT_TRUE(eventually([&] { return !is_alive(owner); }));
    EXPECT_FALSE(fs::exists(socket_path(box.store())));
  }
}

TEST_F(Owner, LeavesWhenIdle) {
  box.ok(kEmit, {.env = {{"DONELOG_IDLE", "300ms"}}});
  EXPECT_TRUE(eventually([&] { return !fs::exists(socket_path(box.store())); }));
}

TEST_F(Owner, LeavesAStoreThatWasReplacedAndEndsItsFollowers) {
  auto waiting = follow();
  const pid_t owner = box.owner().value();
  fs::rename(box.store(), box / "old");
  EXPECT_EQ(code_of([&] { waiting.get(); }), Code::kStopped);
  EXPECT_FALSE(fs::exists(box.store()));
  EXPECT_EQ(box.ok(kEmit).row()["position"].number(), 1);
  EXPECT_TRUE(eventually([&] { return !is_alive(owner); }));
  EXPECT_EQ(box.records().size(), 1);
}

TEST_F(Owner, InTheForegroundGivesWayToAnother) {
  Process first = box.spawn({binary("donelogd"), "--store", box.store()});
  ASSERT_TRUE(eventually([&] { return box.owner() == first.pid(); }));
  const Result second = box.shell("donelogd --store store");
  EXPECT_EQ(second.status, 3);
  EXPECT_THAT(second.err, HasSubstr("another owner"));
  EXPECT_TRUE(stop_owner(box.store()));
  EXPECT_EQ(first.wait().status, 0);
  EXPECT_FALSE(stop_owner(box.store()));
}

TEST_F(Owner, ThatCannotStartSaysWhyThroughItsClient) {
  fs::copy_file(binary("donelog"), box / "donelog");
  const Result alone = box.shell("./donelog emit note s");
  EXPECT_EQ(alone.status, 5);
  EXPECT_THAT(alone.err, HasSubstr("donelogd"));

  box.ok(kEmit);
  box.ok({"stop"});
  fs::remove(box.store() + "/head");
  const Error error = error_of([&] { log.head(); }).value();
  EXPECT_EQ(error.code(), Code::kDamaged);
  EXPECT_THAT(error.what(), HasSubstr("head"));
  EXPECT_NE(error.hint(), "");
}

TEST_F(Owner, ThatHangsIsGivenUp) {
  log.head();
  const pid_t owner = box.owner().value();
  kill(owner, SIGSTOP);
  ASSERT_TRUE(
      eventually([&] { return contents_of(proc(owner, "status")).find("State:\tT") != std::string::npos; }));
  LocalConnection hasty(box.store(), IfMissing::kRefuse, 100ms);
  const Error error = error_of([&] { RemoteLog(hasty).wait({}, Position{0}, 1h, {}); }).value();
  EXPECT_EQ(error.code(), Code::kUnavailable);
  EXPECT_THAT(error.hint(), HasSubstr(std::to_string(owner)));
}

TEST_F(Owner, MayDieUnderAReadWithNoGapOrRepeat) {
  std::vector<Event> events;
  for (int i = 1; i <= 6000; ++i) events.push_back(event(std::to_string(i), i % 2 == 0 ? "even" : "odd"));
  log.append(events, {});
  for (const Query& query :
       {Query{}, Query{.last = 4000}, Query{.filter = {"odd"}, .from = Position{9}, .limit = 2500}}) {
    std::string expected;
    const Position through =
        log.read(query, [&](std::string_view lines) { return !expected.append(lines).empty(); });
    std::string got;
    const Position resumed = log.read(query, [&](std::string_view lines) {
      if (got.empty()) {
        EXPECT_TRUE(box.kill_owner());
        log.append(std::array{event(random_hex(8))}, {});
      }
      return !got.append(lines).empty();
    });
    EXPECT_GT(expected.size(), 1'000'000);
    EXPECT_TRUE(got == expected) << got.size() << " bytes, not " << expected.size();
    EXPECT_EQ(resumed, through);
  }
}

TEST_F(Owner, MayDieUnderAWait) {
  for (const int signal : {SIGKILL, SIGTERM}) {
    auto waiting = follow();
    kill(box.owner().value(), signal);
    box.ok(kEmit);
    EXPECT_TRUE(waiting.get());
  }
  const std::stop_source stop;
  auto waiting = follow(stop.get_token());
  stop.request_stop();
  EXPECT_FALSE(waiting.get());
}

TEST_F(Owner, StaysStoppedWhetherAFollowerWasWaitingOrBusy) {
  auto waiting = follow();
  box.ok({"stop"});
  EXPECT_EQ(code_of([&] { waiting.get(); }), Code::kStopped);
  EXPECT_FALSE(box.owner());

  EXPECT_FALSE(log.wait({}, Position{0}, 1ms, {}));
  box.ok({"stop"});
  EXPECT_EQ(code_of([&] { log.head(); }), Code::kStopped);
  EXPECT_FALSE(box.owner());
}

TEST_F(Owner, TakesEventsInEachMode) {
  log.head();
  const auto structured = [](int id, std::string_view type = "t") {
    return fmt::format(R"({{"specversion":"1.0","id":"{}","source":"s","type":"{}"}})", id, type);
  };
  const Words batch = {"Content-Type", "application/cloudevents-batch+json"};
  const struct {
    std::string query, body;
    Words fields;
    int status;
    std::string says;
  } cases[] = {
      {"",
       structured(1),
       {"Content-Type", "Application/CloudEvents+JSON; charset=utf-8"},
       201,
       R"({"position":1,)"},
      {"?expect=0",
       structured(1),
       {"Content-Type", "application/x-www-form-urlencoded"},
       200,
       R"("duplicate":true)"},
      {"", structured(1, "other"), {}, 409, "conflict"},
      {"?expect=0", structured(2), {}, 409, "conflict"},
      {"?expect=-1", structured(2), {}, 400, "expect"},
      {"?expcet=1", structured(2), {}, 400, "expcet"},
      {"", structured(2, "task.done"), {}, 400, "finish"},
      {"", "[" + structured(2) + "," + structured(3, "task.done") + "]", batch, 400, "event 2 of the batch"},
      {"?expect=s@1", "[" + structured(2) + "," + structured(3) + "]", batch, 201, R"([{"position":2,)"},
      {"", "[" + structured(4) + "," + structured(4) + "]", batch, 201, R"("duplicate":true)"},
      {"", "[]", batch, 200, "[]"},
      {"", "<event/>", {"Content-Type", "application/cloudevents+xml"}, 415, "cannot be read"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.query + c.body);
    const auto response =
        send({.method = "POST", .target = "/v1/events" + c.query, .body = c.body}, c.fields);
    EXPECT_EQ(response.status, c.status);
    EXPECT_THAT(response.body, HasSubstr(c.says));
  }

  const std::array<std::string, 3> bodies[] = {
      {"application/json", R"({ "n": 1.50 })", R"("data":{"n":1.50})"},
      {"application/x-www-form-urlencoded", "[1]", R"("data":[1])"},
      {"text/plain", "12", R"("data":"12")"},
      {"text/plain", "\xFF", R"("data_base64":"/w==")"},
      {"image/png", "abcd", R"("data_base64":"YWJjZA==")"},
  };
  for (const auto& [type, body, stored] : bodies) {
    send({.method = "POST", .target = "/v1/events", .body = body},
         {"Content-Type", type, "CE-SpecVersion", "1.0", "ce-id", random_hex(8), "ce-source", "s", "ce-type",
          "t", "ce-subject", "%ED%95%9C%20a"});
    EXPECT_THAT(send({.method = "GET", .target = "/v1/events?last=1&stream=한+a"}).body, HasSubstr(stored));
  }
}

TEST_F(Owner, ServesTasksToAnyClient) {
  log.head();
  const auto post = [&](const std::string& target, const std::string& body) {
    return send({.method = "POST", .target = target, .body = body}).status;
  };
  EXPECT_EQ(post("/v1/tasks/t1/finish", R"({"state":"failed","raeson":"QC"})"), 400);
  EXPECT_EQ(post("/v1/tasks/t1/finish", R"({"state":"failed","task":"t2"})"), 400);
  EXPECT_EQ(post("/v1/tasks/t1/finish", "{}"), 400);
  EXPECT_EQ(send({.method = "GET", .target = "/v1/tasks/t1"}).status, 404);
  EXPECT_EQ(post("/v1/tasks/t1/finish", R"({"state":"failed","reason":"QC"})"), 200);
  EXPECT_THAT(send({.method = "GET", .target = "/v1/tasks?inbox"}).body, HasSubstr(R"("reason":"QC")"));
  EXPECT_EQ(post("/v1/acks", R"({"tasks":[{"task":"t1"}]})"), 200);
  EXPECT_THAT(send({.method = "GET", .target = "/v1/tasks/t1"}).body, HasSubstr(R"("pickup":"acked")"));

  StatusQuery many{.tasks = Words(3000, std::string(200, '&'))};
  many.tasks.emplace_back("t1");
  const StatusPage page = ask_status(connection, many);
  EXPECT_EQ(page.tasks.size(), 1);
  EXPECT_FALSE(page.missing.empty());
}

}  // namespace
}  // namespace donelog::testing
