#include "projections/tasks/views/board/board.h"

#include <algorithm>

#include <gmock/gmock.h>

#include "projections/secrets/secrets.h"
#include "projections/tasks/commands/reopen.h"
#include "projections/tasks/views/board/text_forms.h"
#include "tests/projections/tasks/random_requests.h"

namespace donelog::testing {
namespace {

// Each task of a list, with its selected endings.
using Listing = std::vector<std::pair<std::string, std::vector<Position>>>;

struct BoardTest : ::testing::Test {
  // It holds hardly any task, so most must be replayed from their streams.
  void add_in_batches(std::size_t records) {
    std::string lines;
    std::size_t count = 0;
    for (const std::string& line : fleet.disk.lines({.filter = Board::filter()})) {
      lines += line + '\n';
      if (++count % records == 0) board.add(log, std::exchange(lines, {}), *secrets);
    }
    board.add(log, lines, *secrets);
  }

  Listing listed(BoardQuery query) {
    Listing listing;
    query.limit = 3;
    for (std::uint64_t matches = 1; query.offset < matches; query.offset += query.limit) {
      const BoardPage page = board.find(log, query, secrets);
      matches = page.matches;
      for (const BoardRow& row : page.rows) {
        auto& [task, endings] =
            listing.emplace_back(Record(line_at(log, row.match)).stream(), std::vector<Position>());
        for (const OpenItem& item : row.open) {
          if (item.is_selected) endings.push_back(item.position);
        }
      }
    }
    return listing;
  }

  Fleet fleet;
  Log& log = fleet.disk.log();
  Board board{/*tasks_held=*/1};
  std::shared_ptr<const Secrets> secrets = std::make_shared<Secrets>();
};

Listing having(const std::vector<Status>& inbox, const std::function<bool(const OpenEnding&)>& is_selected) {
  Listing listing;
  for (const Status& status : inbox) {
    std::vector<Position> endings;
    for (const OpenEnding& ending : status.open) {
      if (is_selected(ending)) endings.push_back(ending.position);
    }
    if (!endings.empty()) listing.emplace_back(status.task, endings);
  }
  return listing;
}

TEST_F(BoardTest, ListsWhatTheOwnerHadAtEachPosition) {
  const std::uint64_t seed = seed_or(1);
  SCOPED_TRACE("seed " + std::to_string(seed));
  std::mt19937_64 random(seed);
  for (int step = 0; step < 300; ++step) {
    fleet.disk.clock.advance(1s);
    code_of([&] { act_at_random(fleet, random); });
    const Position position{1 + random() % number(log.head() + 1)};
    code_of([&] {
      fleet->execute(Reopen{.task = Record(line_at(log, position)).stream(), .position = position});
    });
  }
  add_in_batches(1 + random() % 5);

  for (Position at{}; at <= log.head(); at = at + 1) {
    SCOPED_TRACE(number(at));
    const std::vector<Status> inbox = fleet->query({.inbox = true, .as_of = at}).tasks;
    using Open = const OpenEnding&;
    ASSERT_EQ(listed({.as_of = at}), having(inbox, [](Open) { return true; }));
    ASSERT_EQ(listed({.scope = Scope::kFailures, .as_of = at}),
              having(inbox, [](Open e) { return e.state != TaskState::kDone; }));
    ASSERT_EQ(listed({.scope = Scope::kStuck, .as_of = at}),
              having(inbox, [](Open e) { return is_stuck(e.pickup); }));
    ASSERT_EQ(listed({.state = TaskState::kDone, .team = "QC", .as_of = at}),
              having(inbox, [](Open e) { return e.state == TaskState::kDone && e.team == "QC"; }));
    const auto totals = board.find(log, {.as_of = at}, secrets).totals;
    for (const auto& [scope, state] :
         {std::pair(Scope::kAll, std::optional<TaskState>()), {Scope::kRunning, TaskState::kRunning}}) {
      const std::size_t tasks = fleet->query({.state = state, .as_of = at}).tasks.size();
      ASSERT_EQ(totals.at(static_cast<std::size_t>(scope)), tasks);
      ASSERT_EQ(listed({.scope = scope, .as_of = at}).size(), tasks);
    }
  }
}

TEST_F(BoardTest, AHeldListTakesNothingThatCameLaterOrHasBeenClosed) {
  // More than a task holds, so that some are in its backlog.
  std::vector<Position> open(40);
  for (std::size_t i = 0; i < open.size(); ++i)
    open[i] = fleet.finish("cron", TaskState::kFailed, std::to_string(i)).position;
  const Position held = log.head();
  fleet.finish("other", TaskState::kFailed);
  fleet->acknowledge({.tasks = {{.task = "cron", .only = {open[1]}}}});
  open.erase(open.begin() + 1);
  fleet.finish("cron", TaskState::kBlocked);
  add_in_batches(1);

  EXPECT_EQ(listed({.held = held}), (Listing{{"cron", open}}));
  EXPECT_EQ(board.find(log, {.held = held}, secrets).news.failures, 2U);
  const BoardChoice choice = board.choose(log, {.held = held}, secrets);
  EXPECT_EQ(std::tie(choice.endings, choice.failures, choice.tasks), std::tuple(open, 39U, 1U));
}

TEST(ReadableForm, KeepsLinesAndDropsOnlyColour) {
  const std::pair<std::string, std::string> cases[] = {
      {"\x1b[1;31m실패\x1b[0m", "실패"}, {"a\r\nb\rc\n\td\n", "a\nb\nc\n\td\n"},
      {"cut \x1b[1", "cut \\u001b[1"},   {"\x1b[\x1b[Kx", "\\u001b[x"},
      {"bell\a", "bell\\u0007"},         {"a\\nb", "a\\nb"},
  };
  for (const auto& [given, readable] : cases) EXPECT_EQ(readable_form(given), readable);
}

}  // namespace
}  // namespace donelog::testing
