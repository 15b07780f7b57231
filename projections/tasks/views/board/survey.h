#pragma once

#include <cstdint>
#include <vector>

#include "projections/tasks/views/board/board.h"
#include "projections/tasks/views/board/items.h"

namespace donelog {

// The items as they stood at one position, and those that a query selects there.
class Survey {
 public:
  // It leaves out the query's text. The arguments must outlive it.
  Survey(const Items& items, const BoardQuery& query, Position as_of);

  // The items that pass the filters. A search for words may clear some, before any other call.
  std::vector<bool>& passing() { return passing_; }

  bool is_open(Position position) const { return phases_.at(items_.index_at(position)) != Phase::kClosed; }
  void count_totals(BoardPage& page) const;
  // Sets its rows, its offset and its matches.
  void fill(BoardPage& page);
  // How many of these rows' tasks it does not list.
  std::uint64_t count_unlisted(const std::vector<BoardRow>& rows);
  Tally selected_after(Position position) const;
  // Of the selected endings, those that are open in `later` too.
  BoardChoice choice(const Survey& later);

 private:
  // A bit for each `Scope` that a task is in, and these.
  static constexpr unsigned kHasUnadopted = 1U << 6;
  static constexpr unsigned kIsListed = 1U << 7;

  bool is_open_ending(ItemIndex index) const;
  unsigned scopes_of(ItemIndex index) const;
  bool passes(ItemIndex index, std::uint64_t team) const;
  bool is_selected(ItemIndex index) const;
  bool is_chosen(ItemIndex index) const;
  std::uint64_t mark_listed();
  std::vector<ItemIndex> tasks_by_inbox(std::uint64_t offset, std::uint64_t limit) const;
  std::vector<ItemIndex> tasks_by_latest(std::uint64_t offset, std::uint64_t limit) const;

  const Items& items_;
  const BoardQuery& query_;
  ItemIndex count_;
  std::vector<Phase> phases_;
  std::vector<std::uint8_t> task_bits_;  // At the index of each task's first item.
  std::vector<bool> passing_;
};

}  // namespace donelog
