#include <algorithm>
#include <future>
#include <map>
#include <random>
#include <set>
#include <tuple>

#include <gmock/gmock.h>

#include "engine/subscription/local_cursors.h"
#include "tests/engine/store/test_store.h"

namespace donelog::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

using Numbers = std::vector<std::uint64_t>;

Numbers positions_in(const Delivery& delivery) {
  Numbers positions;
  for (std::string_view lines = delivery.lines; !lines.empty();) {
    positions.push_back(number(Record(take_line(lines)).position()));
  }
  return positions;
}

// Passes writes on, until it is told to fail one either before or after it takes effect.
struct FlakyState final : StateStore {
  enum class Fault { kNone, kLosesWrite, kLosesAnswer };
  explicit FlakyState(StateStore& its_real) : real(its_real) {}

  std::optional<std::string> get(std::string_view key) override { return real.get(key); }
  void scan(std::string_view prefix, std::string_view from, const EntrySink& sink) override {
    real.scan(prefix, from, sink);
  }
  void write(const Changes& changes, Durability durability) override {
    if (fault != Fault::kLosesWrite) real.write(changes, durability);
    if (std::exchange(fault, Fault::kNone) != Fault::kNone) throw Error(Code::kUnavailable, "a fault");
    last = durability;
  }
  void erase_all(std::string_view prefix) override { real.erase_all(prefix); }

  StateStore& real;
  Fault fault = Fault::kNone;
  Durability last{};
};

struct CursorTest : ::testing::Test {
  CursorTest() {
    restart();
    cursors->open("c", {.filter = Filter{.types = {"t"}}});
  }
  void restart() { cursors.emplace(disk.log(), state, disk.clock); }

  void add(const std::vector<std::string>& streams, const std::string& type = "t") {
    std::vector<Event> events;
    events.reserve(streams.size());
    for (const std::string& stream : streams) events.push_back(event(std::to_string(++added), stream, type));
    disk.log().append(events, {});
  }
  Delivery fetch(std::uint64_t limit = 1, const std::string& holder = "h") {
    return cursors->fetch("c", {.holder = holder, .limit = limit}, {});
  }
  Settled fail(std::uint32_t retries) {
    return cursors->nack("c", {.receipt = fetch().receipt, .error = "no", .retries = retries});
  }
  Numbers drain() {
    Numbers all;
    for (Delivery delivery = fetch(1000); !delivery.lines.empty(); delivery = fetch(1000)) {
      std::ranges::copy(positions_in(delivery), std::back_inserter(all));
      cursors->ack("c", {delivery.receipt});
    }
    return all;
  }
  CursorStatus status() { return cursors->list().at(0); }

  TestStore disk;
  FlakyState state{disk.store->state()};
  std::optional<LocalCursors> cursors;
  std::uint64_t added = 0;
};

TEST_F(CursorTest, KeepsDelaysAndCountsThroughRestartsAndAClockThatStepsBack) {
  add({"a"});
  for (const Duration delay : {1s, 2s, 4s}) {
    EXPECT_EQ(fail(3).retry_in, delay);
    EXPECT_EQ(state.last, Durability::kSynced);
    disk.clock.advance(-1h);
    restart();
    EXPECT_EQ(fetch().lines, "");
    disk.clock.advance(delay - 1ms);
    restart();
    EXPECT_EQ(fetch().lines, "");
    disk.clock.advance(1ms);
  }
  const Settled last = fail(3);
  EXPECT_EQ(last.outcome, Fate::kParked);
  EXPECT_EQ(last.failures, 4);
  EXPECT_EQ(state.last, Durability::kSynced);
}

TEST_F(CursorTest, CapsTheBackoff) {
  add({"a"});
  for (int i = 0; i < 70; ++i) {
    const Duration delay = fail(100).retry_in.value_or(0s);
    ASSERT_EQ(delay, i < 10 ? Duration(1s * (1 << i)) : kLongestBackoff);
    disk.clock.advance(delay);
  }
}

TEST_F(CursorTest, WaitsOutALongBackoffInFull) {
  add({"a"});
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(cursors->nack("c", {.receipt = fetch().receipt, .backoff = 24h}).retry_in, 24h);
    disk.clock.advance(24h - 1ms);
    EXPECT_EQ(fetch().lines, "");
    disk.clock.advance(1ms);
  }
}

TEST_F(CursorTest, GivesNothingPastTheEndThatWasAskedForThoughAStreamIsHeld) {
  add({"a", "a", "a", "b"});
  fail(1);
  EXPECT_THAT(drain(), ElementsAre(4));
  add({"c"});
  fail(1);
  disk.clock.advance(1s);
  const auto fetch_to_2 = [&] {
    return cursors->fetch("c", {.holder = "h", .limit = 9, .to = Position{2}}, {});
  };
  for (const std::uint64_t position : {1U, 2U}) {
    const Delivery delivery = fetch_to_2();
    ASSERT_THAT(positions_in(delivery), ElementsAre(position));
    cursors->ack("c", {delivery.receipt});
  }
  EXPECT_TRUE(fetch_to_2().done);
  EXPECT_THAT(drain(), ::testing::UnorderedElementsAre(3, 5));
}

TEST_F(CursorTest, RetriesAllOrNothingWhereverItIsCutShort) {
  add({"a", "b", "a"});
  for (const auto fault : {FlakyState::Fault::kLosesWrite, FlakyState::Fault::kLosesAnswer}) {
    cursors->seek("c", Position{1});
    for (int i = 0; i < 3; ++i) fail(0);
    EXPECT_EQ(code_of([&] { cursors->retry("c", {Position{1}, Position{9}}); }), Code::kNotFound);
    state.fault = fault;
    EXPECT_EQ(code_of([&] { cursors->retry("c", {}); }), Code::kUnavailable);
    EXPECT_EQ(status().parked, fault == FlakyState::Fault::kLosesWrite ? 3 : 0);
    EXPECT_EQ(status().parked + status().lag, 3);
    cursors->retry("c", {});
    EXPECT_THAT(drain(), ElementsAre(1, 2, 3));
  }
}

TEST_F(CursorTest, StoresOnlyWhereEachHeldStreamStands) {
  std::vector<std::string> streams;
  streams.reserve(20'000);
  for (int i = 0; i < 20'000; ++i) streams.push_back(std::to_string(i % 100));
  add(streams);
  add({"free"});
  for (int i = 0; i < 100; ++i) fail(1);
  EXPECT_THAT(drain(), ElementsAre(20'001));
  EXPECT_EQ(status().lag, 20'000);
  int keys = 0;
  state.scan("", "", [&](std::string_view /*key*/, std::string_view /*value*/) { return ++keys > 0; });
  EXPECT_EQ(keys, 201);
  disk.clock.advance(1s);
  EXPECT_EQ(drain().size(), 20'000);
  EXPECT_EQ(status().held, 0);
}

TEST_F(CursorTest, LeasesToOneHolderAcrossRestarts) {
  add({"a"});
  const Delivery first = fetch();
  restart();
  disk.clock.advance(59s);
  EXPECT_TRUE(fetch(1, "standby").standby);
  disk.clock.advance(61s);
  EXPECT_THAT(positions_in(fetch(1, "standby")), ElementsAre(1));
  EXPECT_EQ(cursors->ack("c", {first.receipt}).outcome, Fate::kStale);
  cursors->release("c", "h");
  EXPECT_TRUE(fetch().standby);
  cursors->release("c", "standby");
  EXPECT_THAT(drain(), ElementsAre(1));
}

TEST_F(CursorTest, HandsOverAtOnceWhenAWaitingHolderLeaves) {
  fetch();
  std::stop_source gone;
  auto standby = std::async([&] { return cursors->fetch("c", {.holder = "standby", .wait = 1min}, {}); });
  gone.request_stop();
  cursors->fetch("c", {.holder = "h", .wait = 1min}, gone.get_token());
  add({"a"});
  EXPECT_THAT(positions_in(standby.get()), ElementsAre(1));
}

TEST_F(CursorTest, KeepsTheWholeErrorOfARecordThatWaitsOrIsParked) {
  const std::string error = "first\n" + std::string(6000, 'x') + "\nlast";
  add({"a", "b"});
  cursors->nack("c", {.receipt = fetch(1).receipt, .error = error, .retries = 0});
  EXPECT_EQ(cursors->parked("c", {}, 10).at(0).whole_error, error);
  EXPECT_FALSE(cursors->list().at(0).retrying);

  cursors->nack("c", {.receipt = fetch(1).receipt, .error = error, .backoff = 5min});
  restart();
  EXPECT_EQ(cursors->list().at(0).retrying.value().whole_error, error);

  cursors->erase_errors(std::vector{Position{1}, Position{2}});
  for (const Parked& failure : {cursors->parked("c", {}, 10).at(0), cursors->list().at(0).retrying.value()})
    EXPECT_EQ(failure.error + failure.whole_error, "[redacted]");
}

TEST_F(CursorTest, RefusesWhatWasNotDeliveredAndBoundsErrors) {
  add({"a"});
  add({"a"}, "other");
  add({"a", "a"});
  const std::string receipt = fetch(2).receipt;
  for (const Position position : {Position{2}, Position{4}}) {
    EXPECT_EQ(code_of([&] { cursors->ack("c", {receipt, position}); }), Code::kInvalid);
  }
  EXPECT_EQ(code_of([&] { cursors->ack("c", {""}); }), Code::kInvalid);
  EXPECT_EQ(code_of([&] { cursors->seek("c", Position{6}); }), Code::kInvalid);
  cursors->nack("c", {receipt, Position{3}, std::string(100'000, 'x') + "\x1b[2J\xff end\n", 0});
  const std::string error = cursors->parked("c", {}, 10).at(0).error;
  EXPECT_LT(error.size(), 1100);
  EXPECT_TRUE(error.ends_with(" end"));
  EXPECT_EQ(error.find('\x1b'), std::string::npos);

  const std::string before_drop = fetch().receipt;
  cursors->drop("c");
  cursors->open("c", {});
  EXPECT_EQ(cursors->ack("c", {before_drop}).outcome, Fate::kStale);
  EXPECT_THAT(cursors->parked("c", {}, 10), IsEmpty());
}

// The model keeps every record that is not yet settled, which the cursor must not.
struct CursorModel : CursorTest {
  struct Waiting {
    std::uint32_t failures = 0;
    Duration due{};
  };

  std::uint64_t pick(std::uint64_t choices) { return random() % choices; }

  void append() {
    const std::string stream(1, static_cast<char>('a' + pick(4)));
    const bool matches = pick(4) > 0;
    add({stream}, matches ? "t" : "other");
    if (!matches) return;
    streams[added] = stream;
    waiting[added] = {};
  }

  std::optional<std::uint64_t> first_of(const std::string& stream, const Numbers& passed = {}) {
    for (const auto& [position, its] : waiting) {
      if (streams[position] == stream && std::ranges::count(passed, position) == 0) return position;
    }
    return std::nullopt;
  }

  void take() {
    delivery = fetch(1 + pick(4));
    is_stale = false;
    Numbers passed;
    for (const std::uint64_t position : positions_in(delivery)) {
      ASSERT_EQ(first_of(streams[position], passed), position) << "out of order, or settled already";
      ASSERT_LE(waiting[position].due, now) << "early";
      passed.push_back(position);
    }
    if (!passed.empty()) return;
    for (const auto& [position, its] : waiting) {
      ASSERT_TRUE(first_of(streams[position]) != position || its.due > now) << position << " is withheld";
    }
  }

  void settle() {
    const Numbers positions = positions_in(delivery);
    if (positions.empty()) return;
    const std::uint64_t chosen = positions[pick(positions.size())];
    const bool fails = pick(2) == 0;
    const Settled settled = fails ? cursors->nack("c", {delivery.receipt, Position{chosen}, "no", 2})
                                  : cursors->ack("c", {delivery.receipt, Position{chosen}});
    ASSERT_EQ(settled.outcome == Fate::kStale, is_stale);
    if (std::exchange(is_stale, true)) return;
    const std::uint32_t failures = waiting[chosen].failures + 1;
    for (const std::uint64_t position : positions) {
      if (position <= chosen) waiting.erase(position);
    }
    if (!fails) return;
    ASSERT_EQ(settled.failures, failures);
    ASSERT_EQ(settled.outcome, failures > 2 ? Fate::kParked : Fate::kRetrying);
    if (failures > 2) parked.insert(chosen);
    if (failures <= 2) waiting[chosen] = {failures, now + 1s * failures};
  }

  void retry() {
    std::vector<Position> chosen;
    for (const std::uint64_t position : parked) {
      if (pick(2) == 0) chosen.push_back(Position{position});
    }
    const std::uint64_t retried = cursors->retry("c", chosen);
    ASSERT_EQ(retried, std::erase_if(parked, [&](std::uint64_t position) {
                const bool again = chosen.empty() || std::ranges::count(chosen, Position{position}) > 0;
                if (again) waiting[position] = {};
                return again;
              }));
  }

  void seek() {
    const std::uint64_t next = added + 1 - pick(std::min<std::uint64_t>(added + 1, 30));
    cursors->seek("c", Position{next});
    is_stale = true;
    waiting.clear();
    parked.erase(parked.lower_bound(next), parked.end());
    for (auto record = streams.lower_bound(next); record != streams.end(); ++record)
      waiting[record->first] = {};
  }

  void step() {
    const std::uint64_t roll = pick(100);
    if (roll < 18) return append();
    if (roll < 50) return take();
    if (roll < 82) return settle();
    if (roll < 85) return retry();
    if (roll < 86) return seek();
    if (roll < 90) return restart();
    disk.clock.advance(700ms);
    now += 700ms;
  }

  void check() {
    const CursorStatus shown = status();
    ASSERT_EQ(shown.lag, waiting.size());
    ASSERT_EQ(shown.parked, parked.size());
    ASSERT_LT(number(shown.position), waiting.empty() ? added + 1 : waiting.begin()->first);
    std::set<std::uint64_t> listed;
    for (const Parked& one : cursors->parked("c", {}, 10'000)) listed.insert(number(one.position));
    ASSERT_EQ(listed, parked);
  }

  std::mt19937_64 random{seed_or(4)};
  std::map<std::uint64_t, std::string> streams;
  std::map<std::uint64_t, Waiting> waiting;
  std::set<std::uint64_t> parked;
  Duration now{};
  Delivery delivery;
  bool is_stale = false;
};

TEST_F(CursorModel, AgreesWithAListOfWhatIsWaiting) {
  for (int i = 0; i < 6000 && !HasFatalFailure(); ++i) {
    SCOPED_TRACE(i);
    step();
    check();
  }
}

struct SharedCursor : CursorTest {
  Delivery take(const std::string& holder, std::uint64_t limit = 1) {
    return cursors->fetch("c", {.holder = holder, .limit = limit, .to = disk.log().head(), .shared = true},
                          {});
  }
};

TEST_F(SharedCursor, AStreamIsWithOneWorkerThroughARestartUntilItsLeaseEnds) {
  add({"a", "a", "b", "a", "c"});
  const Delivery slow = take("slow");
  EXPECT_THAT(positions_in(slow), ElementsAre(1));
  restart();
  Numbers others;
  for (Delivery next = take("quick"); !next.lines.empty(); next = take("quick")) {
    others.push_back(positions_in(next).at(0));
    EXPECT_EQ(cursors->ack("c", {next.receipt}).outcome, Fate::kHandled);
  }
  EXPECT_THAT(others, ElementsAre(3, 5));
  EXPECT_FALSE(take("quick").done);
  EXPECT_TRUE(fetch().standby);
  EXPECT_EQ(std::tuple(status().position, status().lag, status().held), std::tuple(Position{}, 3U, 0U));

  disk.clock.advance(61s);
  const Delivery again = take("quick", 10);
  EXPECT_THAT(positions_in(again), ElementsAre(1, 2, 4));
  EXPECT_EQ(cursors->ack("c", {slow.receipt}).outcome, Fate::kStale);
  cursors->ack("c", {again.receipt});
  EXPECT_TRUE(take("slow").done);
  EXPECT_EQ(status().lag, 0U);
}

TEST_F(SharedCursor, ASeekLeavesAStreamWithTheWorkerThatIsAtIt) {
  add({"a", "a"});
  const Delivery slow = take("slow");
  cursors->seek("c", Position{1});
  EXPECT_THAT(positions_in(take("quick")), IsEmpty());
  restart();
  EXPECT_THAT(positions_in(take("quick")), IsEmpty());
  EXPECT_EQ(cursors->ack("c", {slow.receipt}).outcome, Fate::kStale);
  cursors->release("c", "slow");
  EXPECT_THAT(positions_in(take("quick")), ElementsAre(1));
}

TEST_F(SharedCursor, RandomWorkersHandleEachStreamInOrder) {
  std::mt19937_64 random(seed_or(1));
  std::map<std::string, Delivery> in_hand;
  std::map<std::string, std::uint64_t> settled;  // The version that each stream is at.
  std::uint64_t total = 0;
  const auto first_of = [](const Delivery& delivery) {
    return Record(std::string_view(delivery.lines).substr(0, delivery.lines.find('\n')));
  };
  for (int step = 0; step < 1500 || total < added; ++step) {
    ASSERT_LT(step, 20'000);
    if (step < 1500 && random() % 4 == 0) add({"s" + std::to_string(random() % 7)});
    if (random() % 100 == 0) restart();
    disk.clock.advance(20ms);
    const std::string worker = "w" + std::to_string(random() % 4);
    const auto held = in_hand.extract(worker);
    if (!held) {
      Delivery delivery = take(worker, random() % 3 + 1);
      if (delivery.lines.empty()) continue;
      const std::string stream = first_of(delivery).stream();
      ASSERT_EQ(number(first_of(delivery).version()), settled[stream] + 1);
      for (const auto& [other, its] : in_hand) ASSERT_NE(first_of(its).stream(), stream);
      in_hand[worker] = std::move(delivery);
      continue;
    }
    const Delivery& delivery = held.mapped();
    std::uint64_t records = 0;
    if (const std::uint64_t fate = random() % 8; fate == 0) {
      cursors->release("c", worker);
    } else if (fate < 3) {
      const auto until = fate == 1 ? std::optional(disk.clock.now() + 1s) : std::nullopt;
      records =
          cursors->nack("c", {.receipt = delivery.receipt, .retries = 1, .backoff = 100ms, .until = until})
                      .outcome == Fate::kParked
              ? 1
              : 0;
    } else {
      ASSERT_EQ(cursors->ack("c", {delivery.receipt}).outcome, Fate::kHandled);
      records = positions_in(delivery).size();
    }
    settled[first_of(delivery).stream()] += records;
    total += records;
    ASSERT_EQ(status().lag, added - total);
  }
  EXPECT_GT(status().parked, 0U);
}

TEST_F(CursorTest, ARecordThatIsPutOffHasNotFailedAndHoldsOnlyItsStream) {
  add({"a", "a", "b"});
  const Time due = disk.clock.now() + 24h * 3650;
  const Settled settled = cursors->nack("c", {.receipt = fetch().receipt, .retries = 0, .until = due});
  EXPECT_EQ(std::pair(settled.outcome, settled.failures), std::pair(Fate::kPutOff, 0U));
  restart();
  EXPECT_THAT(drain(), ElementsAre(3));
  EXPECT_TRUE(cursors->fetch("c", {.holder = "h", .to = Position{3}}, {}).done);
  disk.clock.advance(24h * 3650 - 1s);
  EXPECT_THAT(drain(), IsEmpty());
  disk.clock.advance(1s);
  EXPECT_EQ(fail(1).failures, 1U);
}

}  // namespace
}  // namespace donelog::testing
