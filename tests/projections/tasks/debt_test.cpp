#include "projections/tasks/model/debt.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "engine/base/text.h"
#include "projections/tasks/model/endings.h"
#include "projections/tasks/model/task.h"
#include "tests/support/scratch.h"

namespace donelog::testing {
namespace {

std::vector<Pickup> all_states() {
  std::vector<Pickup> states;
  for (std::size_t i = 0; i < names_of(Pickup{}).size(); ++i) states.push_back(static_cast<Pickup>(i));
  return states;
}

// Where a debt in state `from` stands after `transition`. Nothing if that does not apply to it.
std::optional<Pickup> after(const Transition& transition, Pickup from) {
  const Ended ended{.state = TaskState::kFailed, .attempt = Attempt{1}, .pickup = from};
  const Task task = evolve({}, {{"here", "1"}, "t", 1, {}, Position{1}, ended});
  const auto moved = move_debts(task, transition, [](const Ending&) { return true; });
  if (!moved) return std::nullopt;
  return evolve(task, {{"here", "2"}, "t", 2, {}, Position{2}, *moved}).endings.at(0).debt.pickup;
}

TEST(Debts, MoveAsTheTableOnTheArchitecturePageSays) {
  const std::string page = contents_of(source_path("docs/design/architecture.md"));
  for (const Transition& transition : debts::kTransitions) {
    std::vector<std::string> from;
    std::set<std::string> to;
    for (const Pickup state : all_states()) {
      const auto reached = after(transition, state);
      if (!reached) continue;
      EXPECT_TRUE(is_open(state)) << "nothing may reopen a closed debt";
      from.emplace_back(name_of(state));
      to.emplace(transition.to ? name_of(*reached) : "the same");
    }
    const bool is_from_any = std::ssize(from) == std::ranges::count_if(all_states(), is_open);
    const std::string row =
        fmt::format("| {} | {} | {} |", transition.name, is_from_any ? "any open state" : join(from, ", "),
                    join(std::vector(to.begin(), to.end()), ", "));
    EXPECT_NE(page.find(row), std::string::npos) << row;
  }
}

// 0.1.0 knew such an ending by the digest of this sentence, and stored that.
TEST(Debts, ThatAwaitedAProofIn010AreStillKnownAsSuch) {
  for (const TaskState state : {TaskState::kDone, TaskState::kFailed, TaskState::kBlocked,
                                TaskState::kEscalated, TaskState::kDied, TaskState::kUnknown}) {
    const std::string sentence =
        fmt::format("a result says {}, subject to the proof of its collector envelope", name_of(state));
    const auto changes = as_new({}, {TaskState::kUnknown, {.reason = sentence}});
    EXPECT_EQ(unproven_mark(state), std::get<Ended>(changes.at(1)).reason_digest);
  }
}

}  // namespace
}  // namespace donelog::testing
