#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cli/terminal/output.h"

namespace donelog::cli {

// One line on stderr that shows how far long work has come, and is erased at the end. It shows only on a
// terminal, and never with --json. One thread uses it.
class ProgressBar {
 public:
  // `unit` is what is counted, in the plural: "records".
  ProgressBar(const Output& out, std::string_view label, std::string_view unit);
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  // `done` of `total` fills the bar, which is left out if `total` is 0. `count` is shown with its rate.
  // It draws ten times a second at most, so it may be called often.
  void update(std::uint64_t count, std::uint64_t done, std::uint64_t total);
  void update(std::uint64_t count, std::uint64_t total) { update(count, count, total); }

  // Call it before printing anything else. The next update draws the line again.
  void clear();

 private:
  using Steady = std::chrono::steady_clock;

  std::string label_;
  std::string unit_;
  bool is_wanted_;
  bool is_drawn_ = false;
  Steady::time_point start_ = Steady::now();
  Steady::time_point next_draw_ = start_;
};

// A bar for each stage of long work in turn. Pass it as the engine's `Progress` with `std::ref`.
class StageBars {
 public:
  StageBars(const Output& out, std::string_view unit) : out_(out), unit_(unit) {}

  void operator()(std::string_view stage, std::uint64_t done, std::uint64_t total) {
    if (!bar_ || stage != stage_) bar_.emplace(out_, stage_ = stage, unit_);
    bar_->update(done, total);
  }

 private:
  const Output& out_;
  std::string unit_;
  std::string stage_;
  std::optional<ProgressBar> bar_;
};

}  // namespace donelog::cli
