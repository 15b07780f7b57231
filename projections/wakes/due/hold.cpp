#include "projections/wakes/due/hold.h"

#include <algorithm>

#include "engine/base/unicode.h"
#include "projections/tasks/commands/transaction.h"

namespace donelog {
namespace {

bool is_news(const Task& task, std::string_view cause) {
  const auto hold = std::ranges::find(task.holds, cause, &Hold::cause);
  const std::uint64_t recorded = hold == task.holds.end() ? 0 : hold->clock;
  return std::ranges::any_of(
      task.endings, [&](const Ending& ending) { return ending.is_open() && ending.clock > recorded; });
}

}  // namespace

void carry_out(Transaction& transaction, const Holds& holds) {
  constexpr std::size_t kDetailCharacters = 500;
  transaction.run([&] {
    for (const auto& [cause, detail, tasks] : holds.held) {
      for (const std::string& task : tasks) {
        if (is_news(transaction.task(task), name_of(cause)))
          transaction.add(task, HeldBack{std::string(name_of(cause)), shorten(detail, kDetailCharacters)});
      }
    }
  });
}

}  // namespace donelog
