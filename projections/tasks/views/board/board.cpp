#include "projections/tasks/views/board/board.h"

#include <algorithm>
#include <list>

#include "engine/base/text.h"
#include "projections/tasks/views/board/item_writer.h"
#include "projections/tasks/views/board/survey.h"
#include "projections/tasks/views/board/word_search.h"
#include "projections/tasks/views/notes.h"

namespace donelog {
namespace {

constexpr std::size_t kTeamsListed = 200;
constexpr std::size_t kSearchesKept = 3;
constexpr Duration kSearchStep = 400ms;

}  // namespace

struct Board::Parts {
  explicit Parts(std::size_t tasks_held) : writer(items, tasks_held) {}

  // Nothing while the search has more to read, and then `searched` says how far it is.
  std::optional<Survey> survey(Log& log, const BoardQuery& query, Position as_of,
                               const std::shared_ptr<const Secrets>& secrets, double& searched) {
    Survey found(items, query, as_of);
    if (trim(query.text).empty()) return found;
    const auto kept = std::ranges::find_if(
        searches, [&](const WordSearch& each) { return each.serves(query.text, secrets); });
    kept != searches.end() ? searches.splice(searches.begin(), searches, kept)
                           : void(searches.emplace_front(items, query.text, secrets));
    if (searches.size() > kSearchesKept) searches.pop_back();
    searched =
        searches.front().narrow(log, found.passing(), as_of, std::chrono::steady_clock::now() + kSearchStep);
    return searched < 1 ? std::nullopt : std::optional(std::move(found));
  }

  Items items;
  ItemWriter writer;
  std::list<WordSearch> searches;  // The latest used is first.
};

Board::Board(std::size_t tasks_held) : parts_(std::make_unique<Parts>(tasks_held)) {}

Board::~Board() = default;

Filter Board::filter() {
  return with_notes(task_events());
}

void Board::add(Log& log, std::string_view lines, const Secrets& secrets) {
  parts_->writer.add(log, lines, secrets);
}

BoardPage Board::find(Log& log, const BoardQuery& query, const std::shared_ptr<const Secrets>& secrets) {
  BoardPage page;
  for (const BoardTeam& team : std::span(parts_->items.teams).subspan(1)) {
    if (team.since <= query.as_of && page.teams.size() < kTeamsListed) page.teams.push_back(team.name);
  }
  std::ranges::sort(page.teams);

  const bool is_held = query.held && *query.held < query.as_of;
  if (is_held) {
    if (auto then = parts_->survey(log, query, *query.held, secrets, page.searched)) then->fill(page);
  }
  auto now =
      page.searched < 1 ? std::nullopt : parts_->survey(log, query, query.as_of, secrets, page.searched);
  if (!now) {
    page.rows.clear();
    Survey(parts_->items, query, query.as_of).count_totals(page);
    return page;
  }
  now->count_totals(page);
  if (!is_held) {
    now->fill(page);
    return page;
  }
  page.departed = now->count_unlisted(page.rows);
  page.news = now->selected_after(*query.held);
  for (BoardRow& row : page.rows)
    std::erase_if(row.open, [&](const OpenItem& item) { return !now->is_open(item.position); });
  return page;
}

BoardChoice Board::choose(Log& log, const BoardQuery& query, const std::shared_ptr<const Secrets>& secrets) {
  double searched = 1;
  auto then = parts_->survey(log, query, std::min(query.held.value_or(kLastPosition), query.as_of), secrets,
                             searched);
  return then ? then->choice(Survey(parts_->items, query, query.as_of)) : BoardChoice{searched};
}

}  // namespace donelog
