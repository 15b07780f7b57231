#pragma once

// An index in memory from which tasks are filtered, counted and ordered, as they stood at any position.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>

#include "engine/log/log.h"
#include "projections/tasks/model/vocabulary.h"

namespace donelog {

class Secrets;

// The first four select open endings, and are in the inbox's order. In the others, the latest to start or end
// comes first.
enum class Scope {
  kInbox,
  kFailures,  // Any but done.
  kStuck,     // Parked, uncertain or quarantined.
  kWaiting,   // An agent's alerts.
  kRunning,
  kAll,
};

constexpr auto names_of(Scope /*unused*/) {
  return std::to_array<std::string_view>({"inbox", "failures", "stuck", "waiting", "running", "all"});
}

// The filters select starts and endings, and a task is listed if one of its own is selected.
struct BoardQuery {
  Scope scope = Scope::kInbox;
  std::optional<TaskState> state;   // `running` and `expected` select only what is still so.
  std::optional<std::string> team;  // Empty means those with none.
  // Each word must be in its id, team, group, title, directory, reason, report or last output, in any case or
  // normal form.
  std::string text;
  std::optional<Time> since;  // With either, only the endings from this second and before `until`.
  std::optional<Time> until;
  Position as_of = kLastPosition;
  // Choose the tasks and their endings as of this earlier position, but leave out the endings that have been
  // closed since.
  std::optional<Position> held;
  std::uint64_t offset = 0;  // Past the end, it gives the last page.
  std::uint64_t limit = 50;
};

struct OpenItem {
  Position position{};
  TaskState state{};
  bool is_selected = false;
};

struct BoardRow {
  Position match{};            // Of the task's latest start or ending that is selected.
  std::vector<OpenItem> open;  // Oldest first.
};

// A number of starts and endings.
struct Tally {
  std::uint64_t all = 0;
  std::uint64_t failures = 0;
};
BOOST_DESCRIBE_STRUCT(Tally, (), (all, failures))

struct BoardPage {
  double searched = 1;  // Under 1, the search for `text` has more to read, and there are no rows. Ask again.
  std::vector<BoardRow> rows;
  std::uint64_t offset = 0;
  std::uint64_t matches = 0;
  Tally news;                                                    // Selected, and recorded after `held`.
  std::uint64_t departed = 0;                                    // Rows that are there only by `held`.
  std::array<std::uint64_t, names_of(Scope{}).size()> totals{};  // The tasks in each, whatever the filters.
  std::vector<std::string> teams;                                // The first 200 to appear, by name.
};

// The open endings that a query selects, on all of its pages.
struct BoardChoice {
  double searched = 1;  // As in `BoardPage`.
  std::vector<Position> endings;
  std::uint64_t failures = 0;
  std::uint64_t tasks = 0;
};
BOOST_DESCRIBE_STRUCT(BoardChoice, (), (searched, endings, failures, tasks))

// It serves one thread at a time. Each `log` is the one whose records it is given.
class Board {
 public:
  // `tasks_held` is as in `ItemWriter`.
  explicit Board(std::size_t tasks_held = 2048);
  ~Board();

  // The records that `add` needs.
  static Filter filter();
  // Takes records in the log's order. If it throws, it has taken none of them.
  void add(Log& log, std::string_view lines, const Secrets& secrets);

  // These make a few passes over the items. A search for words also reads records, for a moment at a time.
  BoardPage find(Log& log, const BoardQuery& query, const std::shared_ptr<const Secrets>& secrets);
  BoardChoice choose(Log& log, const BoardQuery& query, const std::shared_ptr<const Secrets>& secrets);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace donelog
