#include <csignal>
#include <future>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/protocol/local_connection.h"
#include "engine/base/text.h"
#include "engine/client/remote_log.h"
#include "tests/support/sandbox.h"

namespace donelog::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Event event_of(const std::string& id, std::size_t bytes) {
  return Event(Draft{.id = id, .source = "s", .type = "t", .data = {json::quote(std::string(bytes, 'x'))}});
}

bool shows(const Process& follower, std::uint64_t position) {
  return eventually(
      [&] { return follower.out().find(fmt::format("{{\"position\":{},", position)) != std::string::npos; });
}

TEST(Follow, UnderSixteenWritersAndKilledOwnersEqualsALaterRead) {
  const Sandbox box;
  Process follower = box.start({"log", "--follow", "--json", "--to", "640"});
  std::vector<std::future<void>> writers;
  writers.reserve(16);
  for (int writer = 0; writer < 16; ++writer) {
    writers.push_back(std::async(std::launch::async, [&box, writer] {
      LocalConnection connection(box.store(), IfMissing::kCreate);
      RemoteLog log(connection);
      for (int i = 0; i < 40; ++i) {
        const Event event = event_of(fmt::format("{}-{}", writer, i), (writer + i) % 16 == 0 ? 400'000 : 1);
        log.append({&event, 1}, {});
        if (writer == 0 && i % 10 == 5) box.kill_owner();
      }
    }));
  }
  for (auto& writer : writers) writer.get();
  const Result followed = follower.wait();
  EXPECT_EQ(followed.status, 0) << followed.err;
  EXPECT_EQ(followed.rows().size(), 640);
  EXPECT_TRUE(followed.out == box.ok({"log"}).out);
}

TEST(Follow, StartsFromTheLastAndEndsOnStop) {
  const Sandbox box;
  for (const char* stream : {"a", "a", "b"}) box.ok({"emit", "t", stream});
  Process follower = box.start({"log", "--follow", "--json", "--last", "1", "--stream", "a"});
  ASSERT_TRUE(shows(follower, 2));
  follower.signal(SIGSTOP);
  box.kill_owner();
  for (const char* stream : {"a", "b", "a"}) box.ok({"emit", "t", stream});
  follower.signal(SIGCONT);
  ASSERT_TRUE(shows(follower, 6));
  box.ok({"stop"});
  const Result result = follower.wait();
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.column("position"), ElementsAre("2", "4", "6"));
  EXPECT_FALSE(box.owner());
}

TEST(Follow, EndsAtItsBoundThoughNothingMatchesThere) {
  const Sandbox box;
  box.ok({"emit", "t", "a"});
  Process follower = box.start({"log", "--follow", "--json", "--stream", "a", "--to", "2"});
  ASSERT_TRUE(shows(follower, 1));
  box.ok({"emit", "t", "b"});
  EXPECT_THAT(follower.wait().column("position"), ElementsAre("1"));
  for (const Duration ahead : {0ms, 500ms}) {
    const Time until = SystemClock().now() + ahead;
    EXPECT_THAT(box.ok({"log", "--follow", "--until", format_time(until)}).column("position"),
                ElementsAre("1", "2"));
    EXPECT_GE(SystemClock().now(), until);
  }
}

// Puts another log with `records` records in the store's place.
void replace_log(const Sandbox& box, int records) {
  box.kill_owner();
  const Result result =
      box.shell(fmt::format(R"(rm -r "$DONELOG_STORE" && seq {} | donelog import - --type other)", records));
  ASSERT_EQ(result.status, 0) << result;
}

TEST(Follow, RefusesToGoOnInAnotherLog) {
  for (const int records : {1, 5}) {
    const Sandbox box;
    for (int i = 0; i < 2; ++i) box.ok({"emit", "t", "a"});
    Process follower = box.start({"log", "--follow", "--json"});
    ASSERT_TRUE(shows(follower, 2));
    follower.signal(SIGSTOP);
    replace_log(box, records);
    follower.signal(SIGCONT);
    const Result result = follower.wait();
    EXPECT_EQ(result.status, 3) << result;
    EXPECT_THAT(result.err, HasSubstr("not the log that was being read"));
    EXPECT_EQ(result.rows().size(), 2);
  }
}

TEST(Follow, AResumedReadRefusesAnotherLogToo) {
  const Sandbox box;
  LocalConnection connection(box.store(), IfMissing::kCreate);
  RemoteLog log(connection);
  std::vector<Event> events;
  events.reserve(40);
  for (int i = 0; i < 40; ++i) events.push_back(event_of(std::to_string(i), 200'000));
  log.append(events, {});
  bool is_replaced = false;
  const LineSink sink = [&](std::string_view) {
    if (!std::exchange(is_replaced, true)) replace_log(box, 100);
    return true;
  };
  EXPECT_EQ(code_of([&] { log.read({}, sink); }), Code::kConflict);
}

TEST(Follow, AFrozenReaderHoldsUpNoWriterAndMissesNothing) {
  const Sandbox box;
  box.ok({"emit", "t", "a"});
  Process follower = box.start({"log", "--follow", "--json", "--to", "30001"});
  ASSERT_TRUE(shows(follower, 1));
  follower.signal(SIGSTOP);
  EXPECT_EQ(box.shell("seq 30000 | donelog import - --type t").status, 0);
  follower.signal(SIGCONT);
  EXPECT_TRUE(follower.wait().out == box.ok({"log"}).out);
}

}  // namespace
}  // namespace donelog::testing
