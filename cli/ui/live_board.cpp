#include "cli/ui/live_board.h"

#include "engine/base/pause.h"
#include "projections/secrets/key_watch.h"

namespace donelog::ui {
namespace {

// While records keep coming, they are read in batches, so that the page costs the owner's writers little.
constexpr Duration kBetweenReads = 10ms;
constexpr Duration kAfterFault = 1s;

}  // namespace

void LiveBoard::follow(Log& log, KeyWatch& keys) {
  for (Duration pause{};; pause_for(pause, {})) {
    try {
      // Any wait, even of no time, makes this connection a follower, so that `donelog stop` ends it.
      log.wait({}, added_, pause == kBetweenReads ? 24h : 0h, {});
      catch_up(log, keys);
      pause = kBetweenReads;
    } catch (const Error& error) {
      if (error.code() != Code::kUnavailable && error.code() != Code::kDamaged) throw;
      const std::scoped_lock lock(progress_mutex_);
      progress_.fault = error;
      pause = kAfterFault;
    }
  }
}

void LiveBoard::catch_up(Log& log, KeyWatch& keys) {
  const auto publish = [this](bool is_at_head) {
    const std::scoped_lock lock(progress_mutex_);
    progress_ = {added_, progress_.has_caught_up || is_at_head};
    moved_.notify_all();
  };
  const std::shared_ptr<const Secrets> secrets = keys.secrets();
  added_ = log.read(
      {.filter = Board::filter(), .from = added_ + 1, .corrected = true, .archive = ArchiveUse::kNone},
      [&](std::string_view lines) {
        {
          const std::scoped_lock lock(board_mutex_);
          board_.add(log, lines, *secrets);
        }
        lines.remove_suffix(1);
        added_ = Record(lines.substr(lines.rfind('\n') + 1)).position();
        publish(/*is_at_head=*/false);
        return true;
      });
  publish(/*is_at_head=*/true);
}

LiveBoard::Progress LiveBoard::await(Position position, Duration timeout) {
  std::unique_lock lock(progress_mutex_);
  moved_.wait_for(lock, timeout, [&] { return !progress_.has_caught_up || progress_.through >= position; });
  return progress_;
}

BoardPage LiveBoard::find(Log& log, const BoardQuery& query, const std::shared_ptr<const Secrets>& secrets) {
  const std::scoped_lock lock(board_mutex_);
  return board_.find(log, query, secrets);
}

BoardChoice LiveBoard::choose(Log& log, const BoardQuery& query,
                              const std::shared_ptr<const Secrets>& secrets) {
  const std::scoped_lock lock(board_mutex_);
  return board_.choose(log, query, secrets);
}

}  // namespace donelog::ui
