#pragma once

#include <stop_token>

namespace donelog {

// A source of endings outside the log, such as a folder of marker files. Its calls never overlap.
class Feed {
 public:
  virtual ~Feed() = default;

  // Records what has arrived, so that the pass which follows sees it. `stop` ends it early.
  // Throws what `Tasks` throws, and then takes the same things up again at the next call.
  virtual void read(const std::stop_token& stop) = 0;

  // Blocks until `read` may find more, or until `stop`. It runs on a thread of its own, and must not throw.
  virtual void await(const std::stop_token& stop) = 0;
};

}  // namespace donelog
