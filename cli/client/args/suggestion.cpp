#include "cli/client/args/suggestion.h"

#include <algorithm>
#include <vector>

#include "engine/base/text.h"

namespace donelog::cli {
namespace {

// The letters to add, drop, change or swap with a neighbour, to turn `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      std::size_t& best = cost[i][j] = std::max(i, j);
      if (i == 0 || j == 0) continue;
      best = std::min(
          {cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) best = std::min(best, cost[i - 2][j - 2] + 1);
    }
  }
  return cost[a.size()][b.size()];
}

std::string_view without_dashes(std::string_view word) {
  return word.substr(std::min(word.find_first_not_of('-'), word.size()));
}

}  // namespace

std::string did_you_mean(std::string_view typed, std::span<const std::string> names) {
  constexpr std::size_t kLongerThanAnyName = 64;
  const std::string word = lower_case(without_dashes(typed).substr(0, kLongerThanAnyName));
  std::string nearest;
  std::size_t least = std::max<std::size_t>(1, (word.size() + 1) / 3) + 1;
  for (const std::string& name : names) {
    const std::string_view bare = without_dashes(name);
    std::size_t distance = edit_distance(word, bare);
    const bool shares_start = word.size() > 2 && (bare.starts_with(word) || word.starts_with(bare));
    if (shares_start) distance = std::min<std::size_t>(distance, 1);
    if (distance < least) {
      least = distance;
      nearest = name;
    }
  }
  return nearest.empty() ? "" : "Did you mean " + nearest + "? ";
}

}  // namespace donelog::cli
