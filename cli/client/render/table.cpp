#include "cli/client/render/table.h"

#include <algorithm>
#include <utility>

#include "engine/base/unicode.h"

namespace donelog::cli {
namespace {

constexpr std::size_t kPageRows = 1000;
constexpr std::size_t kGap = 2;

template <class T>
void erase_at(std::vector<T>& columns, std::size_t column) {
  columns.erase(columns.begin() + static_cast<std::ptrdiff_t>(column));
}

}  // namespace

Table::Table(Output& out, const std::vector<std::string>& headings) : out_(out), widths_(headings.size()) {
  std::vector<Cell> row;
  row.reserve(headings.size());
  for (const std::string& heading : headings) row.push_back({heading, Colour::kBold});
  hold(std::move(row));
}

void Table::add(std::vector<Cell> row) {
  empty_ = false;
  hold(std::move(row));
  if (rows_.size() >= kPageRows) flush();
}

void Table::hold(std::vector<Cell> row) {
  for (std::size_t i = 0; i < row.size(); ++i) {
    row[i].text = printable(row[i].text);
    widths_.at(i) = std::max(widths_.at(i), display_width(row[i].text));
  }
  rows_.push_back(std::move(row));
}

void Table::flush() {
  if (empty_) return;
  for (; !optional_.empty(); optional_.pop_back()) {
    const std::size_t column = optional_.back();
    const auto is_blank = [&](const std::vector<Cell>& row) { return row[column].text.empty(); };
    if (rows_.size() >= kPageRows || !std::all_of(rows_.begin() + 1, rows_.end(), is_blank)) continue;
    for (std::vector<Cell>& row : rows_) erase_at(row, column);
    erase_at(widths_, column);
  }
  for (const std::vector<Cell>& row : std::exchange(rows_, {})) {
    std::string line;
    std::size_t padding = 0;  // Owed to the next cell that has text, so that no line ends in spaces.
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (!row[i].text.empty())
        line.append(std::exchange(padding, 0), ' ') += out_.paint(row[i].colour, row[i].text);
      padding += widths_[i] - display_width(row[i].text) + kGap;
    }
    out_.line(line);
  }
}

}  // namespace donelog::cli
