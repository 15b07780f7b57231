#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <thread>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/cli/lifecycle.h"

namespace donelog::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct EventStore : LifecycleTest {
  static constexpr const char* kApi =
      R"(api() { curl -sS --unix-socket store/donelog.sock "http://localhost$1" "${@:2}"; }; )";

  // The positions that `log` gives for these flags, with spaces between.
  std::string found(const std::string& flags) const {
    return sh("donelog log --json " + flags + R"( | jq -sj 'map(.position) | join(" ")')");
  }

  // The conflict of an `emit`, less its words. Empty if it succeeds.
  std::string refusal(const std::string& words) const {
    return box.shell("donelog emit --json " + words + " 2>&1 >/dev/null | jq -cj 'del(.message, .hint)'").out;
  }
};

// The requirements of the Dynamic Consistency Boundary specification, at dcb.events.
TEST_F(EventStore, ReadsAndAppendsByQuery) {
  sh(R"(donelog emit course.defined c --tag course:1; donelog emit student.joined s --tag student:1
        donelog emit seat.taken s --tag course:1 --tag student:1; donelog emit seat.taken s --tag student:2 --tag course:2
        donelog emit note c)");
  for (const auto& [query, positions] : std::map<std::string, std::string>{
           {"[]", "1 2 3 4 5"},
           {"[{}]", "1 2 3 4 5"},
           {R"([{"types":["note","course.*"]}])", "1 5"},
           {R"([{"tags":["course:1"]}])", "1 3"},
           {R"([{"tags":["student:1","course:1"]}])", "3"},
           {R"([{"tags":["course"]},{"tags":["Course:1"]},{"tags":["course:*"]}])", ""},
           {R"([{"types":["seat.taken"],"tags":["course:1"]}])", "3"},
           {R"([{"tags":["student:1"]},{"tags":["course:1"]},{"stream":"c"}])", "1 2 3 5"}})
    EXPECT_EQ(found("--query " + shell_word(query)), positions) << query;
  EXPECT_EQ(found("--type 'seat.*' --query '[{\"tags\":[\"course:1\"]}]'"), "3");
  EXPECT_EQ(found("--from 3 --limit 2"), "3 4");
  EXPECT_EQ(found("--order desc --to 4 --limit 2"), "4 3");

  const std::string seat = R"(seat.taken s --tag course:1 --unless '[{"tags":["course:1"]}]' )";
  EXPECT_EQ(refusal(seat), R"({"error":"conflict","reason":"condition_failed","position":1})");
  EXPECT_THAT(refusal(seat + "--after 2"), HasSubstr(R"("position":3)"));
  EXPECT_EQ(refusal(seat + "--after 3 --expect 2"),
            R"({"error":"conflict","reason":"wrong_version","stream":"s","expected":2,"actual":3})");
  EXPECT_EQ(refusal(seat + "--after 5 --expect 3 --id mine"), "");
  EXPECT_EQ(refusal(seat + "--after 5 --expect 3 --id mine"), "");
  EXPECT_EQ(refusal("other s --id mine"), R"({"error":"conflict","reason":"id_reused","position":6})");
  EXPECT_THAT(refusal("t s --unless []"), HasSubstr("condition_failed"));
  // A batch is refused as a whole, and its own events do not count against it.
  const std::string batch =
      std::string(kApi) + R"(event='{"specversion":"1.0","source":"ci","type":"t","tags":"new",'
    api '/v1/events?unless=%5B%7B"tags":%5B"new"%5D%7D%5D' -d "[$event\"id\":\"$RANDOM\"}, $event\"id\":\"b$RANDOM\"}]")";
  EXPECT_THAT(sh(batch), HasSubstr(R"("position":8)"));
  EXPECT_THAT(sh(batch), HasSubstr("condition_failed"));
  EXPECT_EQ(found("--from 6"), "6 7 8");
}

TEST_F(EventStore, AReadSaysHowFarItLookedAndALimitHidesNoMatchFromACondition) {
  sh("for type in a b a b a b; do donelog emit $type s; done");
  for (const auto& [parameters, through] :
       std::map<std::string, std::string>{{"type=a", "6"},
                                          {"type=a&limit=2", "3"},
                                          {"type=a&limit=3", "6"},
                                          {"type=a&limit=0", "0"},
                                          {"type=a&last=2&limit=1", "3"},
                                          {"stream=s&to_version=4", "4"},
                                          {"type=a&order=desc&limit=1", "6"},
                                          {"type=none", "6"}}) {
    EXPECT_THAT(lower_case(sh(fmt::format("{}api '/v1/events?{}' -i", kApi, parameters))),
                HasSubstr("donelog-through: " + through + "\r\n"))
        << parameters;
  }
  EXPECT_EQ(sh("donelog log --type a --limit 2 --through-file at >/dev/null; cat at"), "3\n");
}

// The owner answers a read of a short stream in a way of its own, unless it has a parameter such as `order`.
TEST_F(EventStore, AStreamReadsTheSameWhetherItIsShortLongLargeOrArchived) {
  sh(R"(donelog emit old archived; donelog archive --older-than 0s archive; donelog emit new archived
        fill() { seq "$2" | jq -c "{text: (\"x\" * $3)}" | donelog import - --type t --stream "$1"; }
        fill short 3 1; fill long 40 2; fill large 10 30000)");
  for (const auto& [parameters, lines] : std::map<std::string, int>{{"stream=archived", 2},
                                                                    {"stream=short", 3},
                                                                    {"stream=long", 40},
                                                                    {"stream=long&from_version=39", 2},
                                                                    {"stream=large", 10},
                                                                    {"stream=none", 0}}) {
    const auto read = [&](const char* more) {
      return sh(fmt::format("{}api '/v1/events?{}{}' -w '%{{content_type}} %header{{donelog-through}}'", kApi,
                            parameters, more));
    };
    const std::string records = read("");
    EXPECT_EQ(std::ranges::count(records, '\n'), lines) << parameters;
    EXPECT_EQ(records, read("&order=asc")) << parameters;
  }
  EXPECT_EQ(sh(std::string(kApi) + R"(for stream in short long large archived; do
                 api "/v1/events?stream=$stream" -o /dev/null -w '%header{transfer-encoding},'; done)"),
            ",chunked,chunked,chunked,");
}

// What Message DB does with categories, correlation and summaries.
TEST_F(EventStore, ReadsCategoriesVersionsAndCorrelationsAndListsThem) {
  sh(R"(donelog emit placed order-1 --correlationid cart-9; donelog emit placed order-2; donelog emit ship order:command-1
        donelog emit paid order-1 --correlationid cart-9 --causationid 'bill 4'; donelog emit paid orders; donelog emit sent order-1)");
  EXPECT_EQ(found("--stream-prefix order-"), "1 2 4 6");
  EXPECT_EQ(found("--stream-prefix order"), "1 2 3 4 5 6");
  EXPECT_EQ(found("--stream-prefix order- --tag correlationid:cart-9 --from 2"), "4");
  EXPECT_EQ(found("--tag 'causationid:bill 4'"), "4");
  EXPECT_EQ(found("--stream order-1 --from-version 2"), "4 6");
  EXPECT_EQ(found("--stream order-1 --type 'p*' --order desc --limit 1"), "4");
  EXPECT_EQ(found("--stream order-1 --from-version 2 --to-version 3 --type paid --follow"), "4");
  EXPECT_EQ(box.ok({"streams", "--prefix", "order-"}).out,
            "{\"stream\":\"order-1\",\"version\":3}\n{\"stream\":\"order-2\",\"version\":1}\n");
  EXPECT_EQ(sh(std::string(kApi) + "api '/v1/types?prefix=p&after=paid&limit=1'"),
            "[{\"type\":\"placed\",\"count\":2}]\n");
  EXPECT_THAT(box.ok({"types", "--limit", "3"}).column("type"), ElementsAre("paid", "placed", "sent"));

  const Result pattern = box.run({"log", "--stream", "order-*"});
  EXPECT_EQ(pattern.out, "");
  EXPECT_THAT(pattern.err, HasSubstr("--stream-prefix order-"));
  EXPECT_THAT(sh(std::string(kApi) + "api '/v1/events?stream=order-*' -i"),
              HasSubstr("stream_prefix=order-"));
  sh("donelog emit odd 'order-*'");
  EXPECT_EQ(box.run({"log", "--stream", "order-*"}).err, "");
}

TEST_F(EventStore, AFollowerAndACursorTakeTheSameQuery) {
  sh("donelog emit a order-1 --tag eu; donelog emit a order-2");
  const Process follower = box.spawn(
      {"/bin/bash", "-c",
       std::string(kApi) + "api '/v1/events?stream_prefix=order-&tag=eu' -N -H 'accept: text/event-stream'"});
  ASSERT_TRUE(eventually([&] { return follower.out().ends_with("}\n\nevent: caught-up\ndata:\n\n"); }))
      << follower.out();
  sh("donelog emit a other --tag eu; donelog emit a order-3 --tag eu");
  ASSERT_TRUE(eventually([&] { return follower.out().find("order-3") != std::string::npos; }));
  EXPECT_EQ(follower.out().find("other"), std::string::npos);
  EXPECT_THAT(box.ok({"subscribe", "c", "--once", "--query", R"([{"stream_prefix":"order-","tags":["eu"]}])"})
                  .column("stream"),
              ElementsAre("order-1", "order-3"));
  EXPECT_THAT(box.run({"subscribe", "c", "--once", "--tag", "eu"}).err,
              HasSubstr("(streams that start order-, tag eu)"));
}

TEST_F(EventStore, RefusesWhatIsOverALimitOrCouldMeanEverything) {
  sh("donelog emit t s $(printf -- '--tag t%s ' $(seq 256))");
  for (const auto& [command, cause] : std::map<std::string, std::string>{
           {"emit t s $(printf -- '--tag t%s ' $(seq 257))", "limit of 256"},
           {"emit t s --tag $(printf 'x%.0s' $(seq 513))", "limit of 512"},
           {"emit t s --tag 'a b'", "holds a space"},
           {"emit t s --after 1", "--unless"},
           {"emit t s --unless ''", "cannot be read"},
           {R"(emit t s --unless '[{"tags":["a"]}]' --after '')", "--after"},
           {R"(emit t s --unless '[{"tags":["a"],"tags":["b"]}]')", "twice"},
           {"log --query \"$(jq -nc '[range(2001) | {}]')\"", "limit of 2000"},
           {"log --query \"$(jq -nc '[range(9000) | {stream: \"s\"}]' | head -c 100000)\"", "32 KiB"},
           {R"(log --query '[{"tag":["a"]}]')", "tag"},
           {R"(log --query '{"tags":["a"]}')", "not an array"},
           {R"(log --query '[{"stream":""}]')", "empty"},
           {"log --stream-prefix ''", "empty"},
           {"log --from-version 1", "one stream"},
           {"log --order desc --follow", "ascending"},
           {"subscribe c --jobs 2", "handler"}}) {
    const Result result = box.shell("donelog " + command);
    EXPECT_EQ(result.status, 2) << command;
    EXPECT_THAT(result.err, HasSubstr(cause)) << command;
  }
  EXPECT_EQ(box.records().size(), 1U);
}

TEST_F(EventStore, RacersGetOneNameAndTenSeatsWhileTheOwnerIsKilled) {
  sh("donelog emit opened course");
  write_file(box / "racer", R"sh(
    seats='[{"types":["seat.taken"],"tags":["course:1"]}]'
    donelog emit named "user-$1" --tag name:ada --unless '[{"tags":["name:ada"]}]' && echo name >>won
    while taken=$(donelog log --query "$seats" --json --through-file "at-$1" | wc -l) && ((taken < 10)); do
      donelog emit seat.taken "user-$1" --tag course:1 --unless "$seats" --after "$(cat "at-$1")" && echo seat >>won && break
    done; true)sh");
  Process racers =
      box.spawn({"/bin/bash", "-c", "for i in $(seq 16); do bash -o pipefail racer $i & done; wait"});
  for (int kills = 0; kills < 8 && racers.running(); kills += box.kill_owner() ? 1 : 0)
    std::this_thread::sleep_for(40ms);
  racers.wait();
  EXPECT_EQ(sh("sort won | uniq -c | tr -s ' '"), " 1 name\n 10 seat\n");
  EXPECT_EQ(std::pair(count("named"), count("seat.taken")), std::pair(1UL, 10UL));
}

TEST_F(EventStore, WorkersThatAreKilledHandleEveryRecordWithEachStreamInOrder) {
  sh(R"sh(jq -nc 'range(240) | {specversion: "1.0", id: tostring, source: "ci", type: "t", subject: "s\(. * . % 13)"}' | donelog import -)sh");
  write_file(box / "handler", R"sh(IFS='"' read -r _ _ _ _ _ stream _ _ version _
    exec 9>"lock-$stream"; flock -w 0.5 9 || echo "$stream" >>overlaps
    echo "$stream ${version//[:,]/} $PPID" >>handled; sleep 0.02)sh");
  const auto start = [&] { return box.start({"subscribe", "c", "--shared", "--", "bash", "handler"}); };
  std::array<std::optional<Process>, 4> workers{start(), start(), start(), start()};
  const auto distinct = [&](std::string_view fields) {
    return std::stoi(sh(fmt::format("touch handled; cut -d' ' -f{} handled | sort -u | wc -l", fields)));
  };
  ASSERT_TRUE(eventually([&] { return distinct("3") == 4; }));
  std::mt19937_64 random(seed_or(1));
  for (int kill = 0; kill < 12; ++kill) {
    // Records are handled between the kills, however long a worker takes to start.
    const int awaited = std::min(distinct("1,2") + 1 + static_cast<int>(random() % 8), 240);
    ASSERT_TRUE(eventually([&] { return distinct("1,2") >= awaited; }));
    kill % 4 == 3 ? void(box.kill_owner()) : void(workers.at(random() % 4).emplace(start()));
  }
  workers[0].reset();  // Nobody takes this one's place.
  ASSERT_TRUE(eventually([&] { return distinct("1,2") == 240; }));
  EXPECT_EQ(sh("awk '$2 != at[$1] && $2 != at[$1] + 1 { print } { at[$1] = $2 }' handled; cat overlaps "
               "2>/dev/null || true"),
            "");
  EXPECT_GT(distinct("3"), 4) << "no worker that took another's place got a record";
  EXPECT_TRUE(eventually([&] { return box.ok({"cursors"}).rows().back()["lag"].number() == 0; }));
}

TEST_F(EventStore, JobsGoOnPastASlowStreamAndAHandlerCanPutARecordOff) {
  sh("for stream in slow slow quick later later soon bad quick; do donelog emit t $stream; done");
  write_file(box / "handler", R"sh(stream=$(jq -r .stream)
    case $stream in
      slow) until test "$(grep -c quick handled)" = 2; do sleep 0.01; done ;;
      later) echo 2999-01-01 >"$DONELOG_PUT_OFF"; exit ;;
      soon) test -e asked || { touch asked; echo 0s >"$DONELOG_PUT_OFF"; exit; } ;;
      bad) echo whenever >"$DONELOG_PUT_OFF"; exit ;;
    esac
    echo "$stream" >>handled)sh");
  sh("touch handled; donelog subscribe c --jobs 3 --once --retries 0 -- sh handler");
  EXPECT_EQ(sh("sort handled | xargs"), "quick quick slow slow soon\n");
  EXPECT_THAT(box.ok({"cursors", "parked", "c"}).column("stream"), ElementsAre("bad"));
  EXPECT_EQ(box.ok({"cursors"}).rows().back()["lag"].number(), 2U);
  EXPECT_EQ(sh("donelog subscribe few --jobs 4 --max 3 -- cat | wc -l"), "3\n");
}

TEST_F(EventStore, ARecordThatIsPutOffCanBeSeenAndRecalled) {
  sh(R"(donelog emit t s; timeout 20 donelog subscribe c --once -- sh -c 'echo 4102444800 >"$DONELOG_PUT_OFF"')");
  EXPECT_THAT(box.run({"cursors"}).err,
              HasSubstr("until 2100-01-01 00:00:00. To have it now: donelog cursors retry c 1"));
  EXPECT_EQ(box.ok({"cursors", "retry", "c"}).row()["retried"].number(), 0U);
  EXPECT_EQ(box.ok({"cursors", "retry", "c", "1"}).row()["retried"].number(), 1U);
  EXPECT_EQ(
      sh(R"(timeout 20 donelog subscribe c --once -- sh -c 'echo ran; echo 2020-01-01 >"$DONELOG_PUT_OFF"')"),
      "ran\n");
}

TEST_F(EventStore, AConditionIsToldOfAPatternAndIsNeverGivenAPositionPastTheHead) {
  sh("donelog emit t order-1");
  EXPECT_THAT(box.run({"emit", "t", "s", "--unless", R"([{"stream":"order-*"}])"}).err,
              HasSubstr("never a pattern"));
  for (
      const char* request :
      {R"('/v1/events?unless=%5B%7B"stream":"order-*"%7D%5D' -d '{"specversion":"1.0","id":"1","source":"s","type":"t"}')",
       "'/v1/wait?stream=order-*&timeout=0s'",
       R"(/v1/cursors/c -X PUT -d '{"filter":{"stream":"order-*"}}')"})
    EXPECT_THAT(sh(fmt::format("{}api {} -i", kApi, request)), HasSubstr("stream_prefix=order-"));
  EXPECT_EQ(sh("donelog log --from 100 --through-file at; cat at"), "3\n");
}

TEST_F(EventStore, AWatcherThatDoesNotShareWaitsForIdleWorkers) {
  sh("donelog emit t s");
  const Process worker = box.start({"subscribe", "c", "--shared"});
  ASSERT_TRUE(eventually(
      [&] { return box.ok({"cursors"}).rows().back()["lag"].text == "0" && !worker.out().empty(); }));
  EXPECT_THAT(sh(std::string(kApi) + R"(api /v1/cursors/c/fetch -d '{"holder":"solo"}')"),
              HasSubstr(R"("standby":true)"));
}

TEST_F(EventStore, AnApplicationNeedsNoRunnerAndIsWarnedOfATaskInItsStream) {
  sh("donelog emit task.created order-1; donelog doctor");
  EXPECT_THAT(box.run({"finish", "order-1", "done"}).err, HasSubstr("is also a stream of other events"));
  EXPECT_EQ(state("order-1"), "done");
  EXPECT_EQ(box.run({"doctor"}).status, 1);
  sh("donelog start t; donelog emit progress t");
  EXPECT_EQ(box.run({"finish", "t", "done"}).err, "");
}

}  // namespace
}  // namespace donelog::testing
