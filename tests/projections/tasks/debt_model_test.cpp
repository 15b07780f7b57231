// Random requests, outcomes and restarts against a model of debts that shares no code with the rules.

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include <gtest/gtest.h>

#include "tests/projections/tasks/fleet.h"

namespace donelog::testing {
namespace {

using enum Pickup;

constexpr Duration kYear = 365 * 24h;

struct ModelEnding {
  Position position{};
  TaskState state{};
  std::string reason;
  std::set<std::string> reasons_given;
  Pickup pickup{};
  std::string failed_in;  // The wake that last carried it, if that failed.
};

class DebtModel {
 public:
  explicit DebtModel(std::uint64_t seed) : random_(seed) {}

  void step() {
    const std::string task = "t" + std::to_string(below(4));
    const auto dice = below(100);
    if (dice < 1) {
      fail_often(task, 60);
    } else if (dice < 3) {
      fleet_.disk.clock.advance(std::exchange(is_ahead_, !is_ahead_) ? -kYear : kYear);
    } else if (dice < 35) {
      finish(task);
    } else if (dice < 50) {
      acknowledge(task);
    } else if (dice < 57) {
      acknowledge_wake();
    } else if (dice < 62) {
      requeue(task);
    } else if (dice < 92) {
      flying_.empty() ? claim() : report(std::array{kSent, kUncertain, kOwed, kParked}.at(below(4)));
    } else if (dice < 95) {
      fleet_->maintain();
    } else {
      dice == 99 ? fleet_.restart() : fleet_.restart_service();
    }
    compare();
  }

  void fail_often(const std::string& task, int times) {
    for (int i = 0; i < times; ++i) finish(task, TaskState::kFailed, "run " + std::to_string(++runs_), true);
  }

  // Once the sender works, all that is unsent goes out in a few wakes.
  void drain() {
    if (!flying_.empty()) report(kSent);
    for (int wakes = 0; !unsent_tasks().empty(); ++wakes) {
      ASSERT_LT(wakes, 8);
      ASSERT_NO_FATAL_FAILURE(claim());
      report(kSent);
    }
    compare();
  }

 private:
  std::uint64_t below(std::uint64_t n) { return random_() % n; }
  static bool unsent(Pickup pickup) { return pickup == kOwed || pickup == kParked; }

  template <class Visit>
  void each(Visit visit) {
    for (auto& [task, endings] : tasks_) std::ranges::for_each(endings, visit);
  }

  void finish(const std::string& task) {
    const TaskState state = below(2) == 0 ? TaskState::kDone : TaskState::kFailed;
    const std::string reason = std::array{"", "QC", "lint"}.at(below(3));
    finish(task, state, reason, below(8) != 0);
  }

  void finish(const std::string& task, TaskState state, const std::string& reason, bool wake) {
    const Pickup silent = state == TaskState::kDone ? kNone : kHeld;
    const Finished finished = fleet_->finish({.task = task, .state = state, .reason = reason, .wake = wake});

    auto& endings = tasks_[task];
    ModelEnding* last = endings.empty() ? nullptr : &endings.back();
    const bool repeat =
        last != nullptr && last->state == state &&
        (last->pickup == kAcked ? state == TaskState::kDone && last->reasons_given.contains(reason)
                                : reason.empty() || last->reason.empty() || reason == last->reason);
    ASSERT_EQ(finished.duplicate, repeat);
    if (!repeat)
      last = &endings.emplace_back(ModelEnding{finished.position, state, "", {}, wake ? kOwed : silent});
    ASSERT_EQ(finished.position, last->position);
    if (last->reason.empty()) last->reason = reason;
    last->reasons_given.insert(reason);
    if (!wake && (unsent(last->pickup) || last->pickup == kBuilt)) last->pickup = silent;
  }

  void acknowledge(const std::string& task) {
    if (!tasks_.contains(task)) return;
    auto& endings = tasks_[task];
    AckTarget target{task};
    if (below(2) == 0) target.through = endings[below(endings.size())].position;
    const auto code = code_of([&] { fleet_->acknowledge({.tasks = {target}}); });
    const bool ambiguous =
        !target.through && std::ranges::count_if(endings, is_open, &ModelEnding::pickup) > 1;
    ASSERT_EQ(code, ambiguous ? std::optional(Code::kConflict) : std::nullopt);
    for (ModelEnding& e : endings) {
      if (!ambiguous && is_open(e.pickup) && e.position <= target.through.value_or(kLastPosition))
        e.pickup = kAcked;
    }
  }

  void acknowledge_wake() {
    if (wakes_.empty()) return;
    const std::string wake = wakes_[wakes_.size() - 1 - below(std::min<std::size_t>(wakes_.size(), 3))];
    fleet_->acknowledge({.wake = wake});
    std::set<Position> cleared = went_out_.contains(wake) ? went_out_[wake] : std::set<Position>{};
    for (const auto& [task, tried] : last_tries_[wake]) {
      if (!went_out_.contains(wake)) cleared.insert(tried.begin(), tried.end());
    }
    each([&](ModelEnding& e) {
      if (is_open(e.pickup) && cleared.contains(e.position)) e.pickup = kAcked;
    });
  }

  void requeue(const std::string& task) {
    if (!tasks_.contains(task)) return;
    auto& endings = tasks_[task];
    std::optional<Code> refusal;
    if (std::ranges::none_of(endings, is_open, &ModelEnding::pickup)) refusal = Code::kNotFound;
    if (std::ranges::count(endings, kBuilt, &ModelEnding::pickup) > 0) refusal = Code::kConflict;
    ASSERT_EQ(code_of([&] { fleet_->requeue({.tasks = {task}}); }), refusal);
    for (ModelEnding& e : endings) {
      if (refusal || !is_open(e.pickup)) continue;
      e.pickup = kOwed;
      e.failed_in.clear();
    }
  }

  std::set<std::string> unsent_tasks() const {
    std::set<std::string> found;
    for (const auto& [task, endings] : tasks_) {
      if (std::ranges::any_of(endings, unsent, &ModelEnding::pickup)) found.insert(task);
    }
    return found;
  }

  static bool is_untried(const ModelEnding& e) { return unsent(e.pickup) && e.failed_in.empty(); }

  // With every backoff over, a pass offers each task that has an untried ending, and some wake if any ending
  // is unsent. The cap is never what holds one back, since its last use was a minute ago or seems a year
  // ahead.
  void claim() {
    fleet_.disk.clock.advance(1min);
    const WakePolicy policy{.batch = 2, .wakes_per_hour = 240, .remind = 0s};
    const DueWakes plan = fleet_->due(policy);
    std::multiset<std::string> offered;
    for (const Wake& wake : plan.due) offered.insert(wake.tasks.begin(), wake.tasks.end());
    const std::set<std::string> owed = unsent_tasks();
    ASSERT_TRUE(std::ranges::includes(owed, offered));
    ASSERT_EQ(offered.empty(), owed.empty());
    for (const auto& [task, endings] : tasks_)
      ASSERT_TRUE(offered.contains(task) || std::ranges::none_of(endings, is_untried)) << task;
    if (!owed.empty()) board(fleet_->begin({.wake = plan.due[below(plan.due.size())], .policy = policy}));
  }

  // A wake carries all untried endings of its tasks, and otherwise only what certainly did not go out.
  void board(const Wake& wake) {
    ASSERT_FALSE(wake.endings.empty());
    ASSERT_FALSE(went_out_.contains(wake.id)) << "an id is used again";
    std::set<Position>& carried = went_out_[wake.id];
    for (const WakeEnding& ending : wake.endings) ASSERT_TRUE(carried.insert(ending.position).second);
    std::set<std::string> replaced;
    std::size_t found = 0;
    for (const std::string& task : wake.tasks) {
      std::set<Position>& tried = last_tries_[wake.id][task] = {};
      for (ModelEnding& e : tasks_[task]) {
        ASSERT_TRUE(carried.contains(e.position) ? unsent(e.pickup) : !is_untried(e));
        if (!carried.contains(e.position)) continue;
        if (!e.failed_in.empty() && e.failed_in != wake.id) replaced.insert(e.failed_in);
        e.pickup = kBuilt;
        tried.insert(e.position);
        ++found;
      }
    }
    ASSERT_EQ(found, carried.size());
    ASSERT_EQ(std::set(wake.replaces.begin(), wake.replaces.end()), replaced);
    each([&](const ModelEnding& e) {
      ASSERT_FALSE(unsent(e.pickup) && e.failed_in == wake.id) << "it keeps its id in part";
    });
    wakes_.push_back(flying_ = wake.id);
  }

  void report(Pickup next) {
    ASSERT_EQ(fleet_->due({}).in_flight.at(0).id, flying_);
    const Outcome outcome = next == kSent  ? Outcome::kSent
                            : unsent(next) ? Outcome::kFailed
                                           : Outcome::kUncertain;
    if (outcome == Outcome::kFailed) went_out_.erase(flying_);
    fleet_->report({.wake = flying_, .outcome = outcome, .retry_in = 1s, .parked = next == kParked});
    each([&](ModelEnding& e) {
      if (e.pickup != kBuilt) return;
      e.pickup = next;
      e.failed_in = outcome == Outcome::kFailed ? flying_ : "";
    });
    flying_.clear();
  }

  void compare() {
    using Debts = std::map<Position, std::pair<std::string_view, std::string>>;
    Debts expected;
    Debts actual;
    each([&](const ModelEnding& e) {
      if (is_open(e.pickup)) expected[e.position] = {name_of(e.pickup), e.reason};
    });
    for (const Status& status : fleet_->query({.inbox = true}).tasks) {
      for (const OpenEnding& open : status.open) actual[open.position] = {name_of(open.pickup), open.reason};
    }
    ASSERT_EQ(actual, expected);
    std::uint64_t counted = 0;
    for (const PickupCount& count : fleet_->summary().open) counted += count.endings;
    ASSERT_EQ(counted, expected.size());
    const auto statuses = fleet_->query({}).tasks;
    ASSERT_EQ(statuses.size(), tasks_.size());
    for (const Status& status : statuses) {
      ASSERT_EQ(status.position, tasks_[status.task].back().position);
      ASSERT_EQ(status.state, tasks_[status.task].back().state);
    }
  }

  std::mt19937_64 random_;
  Fleet fleet_;
  std::map<std::string, std::vector<ModelEnding>> tasks_;
  std::vector<std::string> wakes_;
  std::map<std::string, std::set<Position>> went_out_;  // With each wake's last try, unless that failed.
  std::map<std::string, std::map<std::string, std::set<Position>>> last_tries_;  // By wake and task.
  std::string flying_;
  bool is_ahead_ = false;
  int runs_ = 0;
};

TEST(Debts, FollowASimpleModel) {
  const std::uint64_t first = seed_or(1);
  for (std::uint64_t seed = first; seed < first + 8; ++seed) {
    DebtModel model(seed);
    for (int step = 0; step < 400; ++step)
      ASSERT_NO_FATAL_FAILURE(model.step()) << "seed " << seed << ", step " << step;
    ASSERT_NO_FATAL_FAILURE(model.drain()) << "seed " << seed;
  }
}

TEST(Debts, FollowItWithThousandsOpenOnOneTask) {
  DebtModel model(seed_or(1));
  for (int round = 0; round < 2; ++round) {
    model.fail_often("t0", 2000);
    for (int step = 0; step < 40; ++step) ASSERT_NO_FATAL_FAILURE(model.step()) << "step " << step;
  }
  model.drain();
}

}  // namespace
}  // namespace donelog::testing
