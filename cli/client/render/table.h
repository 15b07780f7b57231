#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cli/terminal/output.h"

namespace donelog::cli {

struct Cell {
  std::string text;  // As the user gave it: the table makes it printable.
  Colour colour = Colour::kPlain;
};

// Columns that line up on a terminal, in any script. It holds a page of rows at most: columns fit all rows
// so far, so they may widen from one page to the next. A table with no rows prints nothing.
class Table {
 public:
  Table(Output& out, const std::vector<std::string>& headings);

  // Leaves out each of these columns if the whole table fits on a page, and has nothing in it. They are in
  // order.
  void hide_if_blank(std::vector<std::size_t> columns) { optional_ = std::move(columns); }

  // One cell for each heading.
  void add(std::vector<Cell> row);
  // Prints the rows that it holds. Call it after the last.
  void flush();

  bool empty() const { return empty_; }

 private:
  void hold(std::vector<Cell> row);

  Output& out_;
  std::vector<std::size_t> widths_;
  std::vector<std::vector<Cell>> rows_;
  std::vector<std::size_t> optional_;
  bool empty_ = true;
};

}  // namespace donelog::cli
