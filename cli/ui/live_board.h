#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>

#include "engine/base/error.h"
#include "projections/tasks/views/board/board.h"

namespace donelog {
class KeyWatch;
}

namespace donelog::ui {

// A board that one thread keeps at the log's head, and any other may read.
class LiveBoard {
 public:
  struct Progress {
    Position through{};
    bool has_caught_up = false;  // At least once.
    std::optional<Error> fault;  // Why it cannot go on just now.
  };

  // Follows the log across deaths of its owner, and keeps trying after a fault. It ends only by throwing,
  // once the owner is stopped or the store is gone.
  [[noreturn]] void follow(Log& log, KeyWatch& keys);

  // Returns once the board has reached `position`, or at the timeout. While the log is first read, it returns
  // at once.
  Progress await(Position position, Duration timeout);

  BoardPage find(Log& log, const BoardQuery& query, const std::shared_ptr<const Secrets>& secrets);
  BoardChoice choose(Log& log, const BoardQuery& query, const std::shared_ptr<const Secrets>& secrets);

 private:
  void catch_up(Log& log, KeyWatch& keys);

  // The board has a mutex of its own, so that a question about progress never waits behind a long replay.
  std::mutex board_mutex_;
  Board board_;
  Position added_{};  // The follower's alone.
  std::mutex progress_mutex_;
  std::condition_variable moved_;
  Progress progress_;
};

}  // namespace donelog::ui
