#include "engine/subscription/projector.h"

#include <map>
#include <mutex>
#include <random>

#include <gtest/gtest.h>

#include "tests/engine/store/test_store.h"

namespace donelog::testing {
namespace {

using Counts = std::map<std::string, std::string>;

// Counts each stream's `up` events since its last `clear`.
struct Counter final : Projection {
  std::string name() const override { return "counter"; }
  Filter filter() const override { return {.types = {"up", "clear"}}; }
  std::uint32_t version() const override { return its_version; }
  void apply(const Record& record, State& state) override {
    const std::string key = "n/" + record.stream();
    if (record.type() == "clear") {
      state.erase(key);
    } else {
      state.put(key, state.get(key).value_or("") + mark());
    }
    if (std::exchange(fails, false)) throw Error(Code::kUnavailable, "half way through");
  }
  std::string mark() const { return its_version == 0 ? "|" : std::to_string(its_version); }

  std::uint32_t its_version = 0;
  bool fails = false;
};

// A store whose writes fail while `is_full`. Some of those take effect all the same, as on a real disk.
struct FillingStore final : StateStore {
  FillingStore(StateStore& store, std::mt19937_64& dice) : real(store), random(dice) {}

  std::optional<std::string> get(std::string_view key) override { return real.get(key); }
  void scan(std::string_view prefix, std::string_view from, const EntrySink& sink) override {
    real.scan(prefix, from, sink);
  }
  void write(const Changes& changes, Durability durability) override {
    attempt([&] { real.write(changes, durability); });
  }
  void erase_all(std::string_view prefix) override {
    attempt([&] { real.erase_all(prefix); });
  }
  void attempt(const std::function<void()>& change) {
    meanwhile();
    if (!is_full || random() % 2 == 0) change();
    meanwhile();
    if (is_full) throw Error(Code::kUnavailable, "the disk is full");
  }

  StateStore& real;
  std::mt19937_64& random;
  bool is_full = false;
  std::function<void()> meanwhile = [] {};  // Stands in for another thread.
};

std::vector<std::string> keys_in(StateStore& store) {
  std::vector<std::string> keys;
  store.scan(kProjectionKeys, {}, [&](std::string_view key, std::string_view /*value*/) {
    return !keys.emplace_back(key.substr(kProjectionKeys.size())).empty();
  });
  return keys;
}

Counts counts_in(const State& state, const std::string& from = "") {
  Counts counts;
  state.scan("n/", from, [&](std::string_view key, std::string_view value) {
    EXPECT_TRUE(counts.empty() || counts.rbegin()->first < key);
    counts.emplace(key, value);
    return true;
  });
  return counts;
}

TEST(Projector, CountsEachRecordOnceWhateverIsSavedLostOrThrown) {
  std::mt19937_64 random(seed_or(1));
  TestStore t;
  Counter counter;
  std::optional<Projector> projector(std::in_place, t.log(), t.store->state(), counter);
  Counts expected;
  for (int i = 0; i < 500; ++i) {
    const std::string stream = std::to_string(random() % 100);
    const std::string type = std::array{"up", "up", "up", "clear", "other"}.at(random() % 5);
    t.append(event(std::to_string(i), stream, type));
    if (type == "up") expected["n/" + stream] += "|";
    if (type == "clear") expected.erase("n/" + stream);

    const auto dice = random() % 100;
    if (dice < 10) projector->save();
    if (dice == 10) projector->reset();
    if (dice == 11) t.reopen();
    if (dice >= 11 && dice < 15) projector.emplace(t.log(), t.store->state(), counter);
    if (dice > 90 && type != "other") {
      counter.fails = true;
      ASSERT_EQ(code_of([&] { projector->catch_up(); }), Code::kUnavailable);
    }
    if (dice % 2 == 0) {
      ASSERT_EQ(counts_in(projector->catch_up()), expected) << "after record " << i;
      ASSERT_EQ(counts_in(projector->catch_up(), "n/5"), Counts(expected.lower_bound("n/5"), expected.end()));
      ASSERT_EQ(projector->cursor(), t.log().head());
    }
  }
}

TEST(Projector, ServesOthersWhileASaveSucceedsOrFails) {
  std::mt19937_64 random(seed_or(1));
  TestStore t;
  FillingStore store(t.store->state(), random);
  Counter counter;
  std::optional<Projector> projector(std::in_place, t.log(), store, counter);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  Counts expected;
  int records = 0;
  const auto add_and_read = [&] {
    const std::string stream = std::to_string(random() % 6);
    const bool clears = random() % 2 == 0;
    t.append(event(std::to_string(++records), stream, clears ? "clear" : "up"));
    clears ? void(expected.erase("n/" + stream)) : void(expected["n/" + stream] += "|");
    ASSERT_EQ(counts_in(projector->catch_up()), expected) << "after record " << records;
  };
  store.meanwhile = [&] {
    ASSERT_FALSE(lock);
    if (random() % 2 == 0) add_and_read();
  };
  for (int i = 0; i < 300 && !HasFailure(); ++i) {
    add_and_read();
    store.is_full = random() % 3 == 0;
    try {
      projector->save(&lock);
    } catch (const Error&) {
      ASSERT_TRUE(store.is_full);
    }
    ASSERT_TRUE(lock);
    if (!store.is_full && random() % 3 == 0) {
      // What came during the write is still to be saved.
      const Position applied = projector->cursor();
      projector->save(&lock);
      ASSERT_EQ(Projector(t.log(), store, counter).cursor(), applied);
    }
    if (random() % 10 == 0) projector.emplace(t.log(), store, counter);
  }
}

TEST(Projector, StartsNoSaveOfItsOwnDuringAnother) {
  struct Bulky final : Projection {
    std::string name() const override { return "bulky"; }
    Filter filter() const override { return {}; }
    void apply(const Record& record, State& state) override {
      state.put(record.stream(), std::string(2'000'000, 'x'));
    }
  } bulky;
  std::mt19937_64 random;
  TestStore t;
  FillingStore store(t.store->state(), random);
  Projector projector(t.log(), store, bulky);
  int calls = 0;
  store.meanwhile = [&] {
    if (++calls > 1) return;
    t.append(event("2", "b", "up"));
    projector.catch_up();
  };
  t.append(event("1", "a", "up"));
  projector.catch_up();
  EXPECT_EQ(calls, 2);  // Before and after one write.
  EXPECT_TRUE(projector.catch_up().get("a") && projector.catch_up().get("b"));
}

TEST(Projector, ResumesFromItsSavedCursor) {
  TestStore t;
  Counter counter;
  t.append(event("1", "a", "up"));
  Projector first(t.log(), t.store->state(), counter);
  first.catch_up();
  first.save();
  t.reopen();
  counter.fails = true;
  EXPECT_EQ(Projector(t.log(), t.store->state(), counter).catch_up().get("n/a"), "|");
}

TEST(Projector, DerivesItsStateAgainWhenItsVersionDiffers) {
  std::mt19937_64 random(seed_or(1));
  TestStore t;
  FillingStore store(t.store->state(), random);
  Counter counter;
  std::optional<Projector> projector(std::in_place, t.log(), store, counter);
  std::map<std::string, int> ups;
  for (int i = 0; i < 400; ++i) {
    const std::string stream = std::to_string(random() % 10);
    t.append(event(std::to_string(i), stream, "up"));
    ++ups["n/" + stream];
    if (random() % 4 == 0) {
      if (random() % 2 == 0) counter.its_version = std::array{0U, 1U, 2U, 10U}.at(random() % 4);
      projector.emplace(t.log(), store, counter);
    }
    store.is_full = random() % 3 == 0;
    try {
      if (random() % 2 == 0) projector->save();
    } catch (const Error&) {
      ASSERT_TRUE(store.is_full);
    }
    if (random() % 4 == 0) continue;
    Counts expected;
    for (const auto& [key, count] : ups) {
      for (int k = 0; k < count; ++k) expected[key] += counter.mark();
    }
    ASSERT_EQ(counts_in(projector->catch_up()), expected) << "after record " << i;
  }
}

TEST(Projector, KeepsOnlyItsOwnVersionAndDerivesThatOnce) {
  using Keys = std::vector<std::string>;
  TestStore t;
  t.append(event("1", "a", "up"));
  const std::pair<std::uint32_t, Keys> steps[] = {
      {0, {"counter/cursor", "counter/state/n/a"}},
      {2, {"counter/v2/cursor", "counter/v2/state/n/a"}},
      {1, {"counter/v1/cursor", "counter/v1/state/n/a"}},
      {0, {"counter/cursor", "counter/state/n/a"}},
  };
  for (const auto& [version, keys] : steps) {
    Counter counter;
    counter.its_version = version;
    Projector projector(t.log(), t.store->state(), counter);
    projector.catch_up();
    projector.save();
    EXPECT_EQ(keys_in(t.store->state()), keys);
    counter.fails = true;
    EXPECT_EQ(Projector(t.log(), t.store->state(), counter).catch_up().get("n/a"), counter.mark());
  }
}

TEST(Projector, FindsAKeyThatIsSavedWhereAnEarlierScanFoundNone) {
  TestStore t;
  Counter counter;
  Projector projector(t.log(), t.store->state(), counter);
  Counts expected;
  for (const std::string stream : {"c", "b", "a"}) {
    EXPECT_EQ(counts_in(projector.catch_up()), expected);
    t.append(event(stream, stream, "up"));
    expected["n/" + stream] = "|";
    projector.catch_up();
    projector.save();
  }
  EXPECT_EQ(counts_in(projector.catch_up()), expected);
}

}  // namespace
}  // namespace donelog::testing
