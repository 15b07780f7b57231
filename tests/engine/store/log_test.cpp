#include <algorithm>
#include <bit>
#include <map>
#include <random>
#include <thread>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "engine/base/text.h"
#include "engine/store/key_filter.h"
#include "tests/engine/store/test_store.h"

namespace donelog::testing {
namespace {

Receipt added(std::uint64_t position, std::uint64_t version) {
  return {Position{position}, Version{version}, false};
}

Receipt duplicate(std::uint64_t position, std::uint64_t version) {
  return {Position{position}, Version{version}, true};
}

TEST(Append, WritesTheDocumentedLine) {
  TestStore t;
  t.append(Event::parse(R"({ "type": "t", "id": "1", "specversion": "1.0", "source": "ci", "data": 1.50 })"));
  std::string line = t.lines().at(0);
  line.replace(line.size() - 19, 16, "RANDOM");
  EXPECT_EQ(
      line,
      R"({"position":1,"stream":"ci","version":1,"recorded":"2026-07-03T01:02:03.000000Z",)"
      R"("event":{"type":"t","id":"1","specversion":"1.0","source":"ci","data":1.50},"salt":["RANDOM"]})");
}

TEST(Append, AnIdIsUsedOnceForEver) {
  TestStore t;
  const Event first = event("a", "s", "t", R"({"x":1,"y":2})");
  EXPECT_EQ(t.append(first), added(1, 1));
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(t.append(event("a", "s", "t", R"({"y":2.0,"x":1})")), duplicate(1, 1));
    EXPECT_EQ(code_of([&] { t.append(event("a", "s", "t", R"({"x":1,"y":3})")); }), Code::kConflict);
    EXPECT_EQ(Record(line_at(t.log(), Position{1})).event().text(), first.text());
    for (int i = 0; i < 120; ++i) t.append(event(fmt::format("{}-{}", round, i), "other"));
    if (round == 1) t.reopen();
  }
  EXPECT_FALSE(t.append(Event(Draft{.id = "a", .source = "elsewhere", .type = "t"})).duplicate);
}

// After a start, the filter of sealed keys is filled in steps while appends go on.
TEST(Append, OldIdsAndStreamsAreKnownWhileTheFilterFills) {
  constexpr std::uint64_t kOld = 12'000;
  const auto numbered = [](std::string_view prefix, std::uint64_t first, std::uint64_t count) {
    std::vector<Event> events;
    for (std::uint64_t i = first; i < first + count; ++i)
      events.push_back(event(fmt::format("{}-{}", prefix, i), fmt::format("s{}", i)));
    return events;
  };
  TestStore t;
  t.log().append(numbered("old", 0, kOld), {});
  t.reopen();
  for (std::uint64_t first = 0; first < kOld; first += 400) {
    std::uint64_t position = first;
    for (const Receipt& receipt : t.log().append(numbered("old", first, 400), {}))
      ASSERT_EQ(receipt, duplicate(++position, 1));
    for (const Receipt& receipt : t.log().append(numbered("new", first, 400), {}))
      ASSERT_EQ(receipt.version, Version{2});
  }
  t.log().append(numbered("new", 0, kOld), {});
  EXPECT_EQ(t.log().head(), Position{2 * kOld});

  // By now the filter is full, so it learns of a stream only when that is sealed.
  t.log().append(numbered("old", kOld, 400), {});
  for (const Receipt& receipt : t.log().append(numbered("new", kOld, 400), {}))
    ASSERT_EQ(receipt.version, Version{2});
}

TEST(KeyFilter, HoldsEveryKeyAsItGrowsAndFewOthers) {
  constexpr int kKeys = 400'000;
  store::KeyFilter filter;
  for (int i = 0; i < kKeys; ++i) filter.add(std::to_string(i));
  int others = 0;
  for (int i = 0; i < kKeys; ++i) {
    ASSERT_TRUE(filter.may_hold(std::to_string(i)));
    others += static_cast<int>(filter.may_hold(std::to_string(kKeys + i)));
  }
  EXPECT_LT(others, kKeys / 25);
}

TEST(Append, ABatchThatHoldsAnIdTwiceStoresItOnce) {
  TestStore t;
  EXPECT_THAT(t.log().append(std::array{event("a"), event("b"), event("a")}, {}),
              ::testing::ElementsAre(added(1, 1), added(2, 2), duplicate(1, 1)));
  EXPECT_EQ(t.log().head(), Position{2});
}

TEST(Append, ARefusedBatchLeavesNoTrace) {
  TestStore t;
  t.append(event("a"));
  EXPECT_EQ(code_of([&] { t.log().append(std::array{event("b"), event("a", "other")}, {}); }),
            Code::kConflict);
  EXPECT_EQ(code_of([&] { t.log().append(std::array{event("b"), event("b", "other")}, {}); }),
            Code::kConflict);
  EXPECT_EQ(code_of([&] { t.append(event("b"), {{"s", Version{0}}}); }), Code::kConflict);
  EXPECT_EQ(t.append(event("b"), {{"s", Version{1}}, {"other", Version{0}}}), added(2, 2));
  EXPECT_EQ(t.append(event("b"), {{"s", Version{1}}}), duplicate(2, 2));
}

TEST(Append, BatchesOfOneCommitSeeEachOther) {
  TestStore t;
  const std::array events{event("a"), event("b"), event("a"), event("a", "other"), event("c")};
  const std::array<Expectation, 2> versions{{{"s", Version{0}}, {"s", Version{1}}}};
  std::array<Batch, 5> batches{{{{&events[0], 1}, {&versions[0], 1}},
                                {{&events[1], 1}, {&versions[0], 1}},
                                {{&events[2], 1}},
                                {{&events[3], 1}},
                                {{&events[4], 1}, {&versions[1], 1}}}};
  t.log().append_each(batches);
  EXPECT_EQ(batches[0].receipts.at(0), added(1, 1));
  EXPECT_EQ(batches[1].error.value().code(), Code::kConflict);
  EXPECT_EQ(batches[2].receipts.at(0), duplicate(1, 1));
  EXPECT_EQ(batches[3].error.value().code(), Code::kConflict);
  EXPECT_EQ(batches[4].receipts.at(0), added(2, 2));
}

TEST(Append, RacingWritersGetDensePositionsWhileAReaderFollows) {
  TestStore t;
  constexpr std::size_t kWriters = 8;
  constexpr std::size_t kEach = 100;
  std::vector<std::jthread> writers;
  writers.reserve(kWriters);
  for (std::size_t w = 0; w < kWriters; ++w) {
    writers.emplace_back([&t, w] {
      for (std::size_t i = 0; i < kEach; ++i) {
        const Receipt receipt = t.append(event(fmt::format("{}-{}", w, i), std::to_string(w)));
        EXPECT_EQ(receipt.version, Version{i + 1});
      }
    });
  }
  std::vector<std::string> followed;
  for (Position seen{}; followed.size() < kEach && t.log().wait({"3"}, seen, 60s, {});) {
    seen = for_each_record(t.log(), {.filter = {"3"}, .from = seen + 1},
                           [&](const Record& record) { followed.emplace_back(record.line()); });
  }
  writers.clear();
  EXPECT_EQ(followed, t.lines({.filter = {"3"}}));
  Position expected{};
  for (const std::string& line : t.lines()) EXPECT_EQ(Record(line).position(), expected = expected + 1);
  EXPECT_EQ(expected, Position{kWriters * kEach});
}

TEST(Append, AClockThatStepsBackKeepsOrderAndSince) {
  TestStore t;
  t.append(event("before"));
  t.clock.advance(1min);
  const Time mark = t.clock.now();
  t.append(event("at"));
  t.clock.advance(-1h);
  t.append(event("after"));
  t.reopen();
  t.append(event("after a restart"));
  const auto lines = t.lines({.since = mark});
  ASSERT_EQ(lines.size(), 3U);
  EXPECT_EQ(Record(lines.back()).recorded(), mark);
}

TEST(Wait, EndsOnlyForAMatchATimeoutOrAStop) {
  TestStore t;
  t.append(event("a", "s", "other"));
  EXPECT_TRUE(t.log().wait({}, Position{0}, 0s, {}));
  EXPECT_FALSE(t.log().wait({}, Position{1}, 1ms, {}));
  EXPECT_FALSE(t.log().wait({.types = {"t*"}}, Position{0}, 1ms, {}));
  std::jthread([&](const std::stop_token& stop) { EXPECT_FALSE(t.log().wait({}, Position{1}, 24h, stop)); });
}

std::vector<std::string> by_search(const std::vector<std::string>& all, const Query& query) {
  std::vector<std::string> found;
  for (const std::string& line : all) {
    const Record r(line);
    if (query.filter.matches(r) && r.position() >= query.from && r.position() <= query.to &&
        r.recorded() >= query.since.value_or(Time::min()) &&
        r.recorded() <= query.until.value_or(Time::max())) {
      found.push_back(line);
    }
  }
  if (query.last && *query.last < found.size())
    found.erase(found.begin(), found.end() - static_cast<long>(*query.last));
  if (query.limit && *query.limit < found.size()) found.resize(*query.limit);
  return found;
}

TEST(Read, EveryQueryEqualsASearchOfTheWholeLog) {
  std::mt19937_64 random(seed_or(1));
  const auto below = [&](std::uint64_t n) { return random() % n; };
  const auto stream = [&] { return below(2) == 0 ? "long" : "s" + std::to_string(below(30)); };
  TestStore t;
  const Time start = t.clock.now();
  for (int batch = 0; batch < 150; ++batch) {
    std::vector<Event> events;
    for (std::uint64_t i = below(below(10) == 0 ? 90 : 6) + 1; i > 0; --i) {
      events.push_back(event(random_hex(8), stream(),
                             below(200) == 0 ? "rare" : "a." + std::to_string(below(3)),
                             json::quote(std::string(below(100) == 0 ? 70'000 : 10, 'x'))));
    }
    t.log().append(events, {});
    t.clock.advance(1s * below(3));
    if (below(40) == 0) t.reopen();
  }
  const auto all = t.lines();
  std::map<std::string, std::uint64_t> versions;
  for (const std::string& line : all)
    ASSERT_EQ(Record(line).version(), Version{++versions[Record(line).stream()]});

  const std::vector<std::string> globs[] = {{}, {}, {"a.1"}, {"a.*"}, {"rare"}, {"rare", "a.[02]"}, {"none"}};
  for (int i = 0; i < 400; ++i) {
    Query query{.filter = {below(2) == 0 ? stream() : "", globs[below(std::size(globs))]}};
    if (below(2) == 0) query.from = Position{below(all.size() + 5) + 1};
    ASSERT_EQ(t.log().count(query.filter, query.from - 1), by_search(all, query).size()) << "query " << i;
    if (below(3) == 0) query.to = Position{below(all.size() + 5)};
    if (below(4) == 0) query.since = start + 1s * below(160);
    if (below(4) == 0) query.until = start + 1s * below(160);
    if (below(3) == 0) query.last = below(below(2) == 0 ? 5 : 400);
    if (below(3) == 0) query.limit = below(300);
    ASSERT_TRUE(t.lines(query) == by_search(all, query)) << "query " << i;
  }
}

// RFC 6962's definition, as written.
Hash root_by_definition(std::span<const std::string> lines) {
  if (lines.size() == 1) return sha256({std::string(1, '\0'), lines[0]});
  const std::size_t split = std::bit_floor(lines.size() - 1);
  return sha256({"\1", bytes_of(root_by_definition(lines.first(split))),
                 bytes_of(root_by_definition(lines.subspan(split)))});
}

TEST(Tree, HasTheRootOfRfc6962AtEverySize) {
  EXPECT_EQ(to_hex(bytes_of(Frontier().root())),
            "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  TestStore t;
  for (int i = 1; i <= 270; ++i) {
    t.append(event(std::to_string(i)));
    if (i == 63 || i == 128) t.reopen();
  }
  const auto lines = t.lines();
  for (std::size_t size = 1; size <= lines.size(); ++size) {
    ASSERT_EQ(Frontier(t.store->tree(), 0, size).root(), root_by_definition(std::span(lines).first(size)))
        << size;
  }
  EXPECT_THAT(contents_of(t.path + "/head"),
              ::testing::HasSubstr(to_hex(bytes_of(root_by_definition(lines)))));
}

TEST(Sealing, KeepsEveryRecordFindableWhileItsSegmentIsUnpacked) {
  TestStore t;
  for (std::uint64_t count = 1; count <= 170; ++count) {
    SCOPED_TRACE(count);
    // Each stream lies within one segment, so nothing newer stands in for what was sealed.
    const auto event_at = [](std::uint64_t at) {
      return event(std::to_string(at), fmt::format("s{:03}", (at - 1) / 2));
    };
    ASSERT_EQ(t.append(event_at(count)), added(count, 2 - count % 2));
    ASSERT_EQ(t.log().streams({}).size(), (count + 1) / 2);
    ASSERT_EQ(t.store->verify().size, count);
    for (std::uint64_t at = count % 7 + 1; at < count; at += 7) {
      ASSERT_EQ(t.log().find("test", std::to_string(at)), Position{at});
      ASSERT_EQ(t.lines({.filter = {.stream = event_at(at).stream()}}).size(), 2U);
    }
  }
}

}  // namespace
}  // namespace donelog::testing
