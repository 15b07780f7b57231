#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string_view>
#include <thread>

#include "engine/base/error.h"
#include "engine/base/file.h"

namespace donelog::cli {

// Writes lines to stdout with no buffer, for a caller that must know how many went out.
class LineWriter {
 public:
  // It requests `stop` once stdout is closed or fails, even between writes. While the reader is behind, it
  // gives up on `stop`, or when `is_abandoned` says so.
  LineWriter(std::stop_source stop, std::function<bool()> is_abandoned);
  ~LineWriter();

  // Returns how many lines were written whole. If that is not all of them, `stop` has been requested.
  std::uint64_t write(std::string_view lines);

  // Throws kUnavailable if a write failed, unless that was because the reader had gone.
  void throw_if_failed() const;

 private:
  bool await_room();

  std::stop_source stop_;
  std::function<bool()> is_abandoned_;
  bool is_file_ = false;
  std::optional<Error> failure_;
  Fd bell_;
  std::thread lookout_;
};

}  // namespace donelog::cli
