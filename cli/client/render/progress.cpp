#include "cli/client/render/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "cli/terminal/environment.h"
#include "engine/base/file.h"
#include "engine/base/time.h"
#include "engine/base/unicode.h"

namespace donelog::cli {
namespace {

constexpr std::size_t kBarCells = 24;
constexpr std::string_view kEraseLine = "\r\x1b[K";

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar(const Output& out, std::string_view label, std::string_view unit)
    : label_(label),
      unit_(unit),
      is_wanted_(!out.json() && isatty(STDERR_FILENO) == 1 && environment("TERM") != "dumb") {}

void ProgressBar::update(std::uint64_t count, std::uint64_t done, std::uint64_t total) {
  if (!is_wanted_) return;
  const Steady::time_point now = Steady::now();
  if (now < next_draw_) return;
  next_draw_ = now + 100ms;

  std::string line = label_;
  if (total > 0) {
    const std::uint64_t percent = std::min(done, total) * 100 / total;
    line += fmt::format(" [{:<{}}] {:3}%", std::string(percent * kBarCells / 100, '#'), kBarCells, percent);
  }
  line += fmt::format("  {} {}", count, unit_);
  if (const auto millis = static_cast<std::uint64_t>((now - start_) / 1ms); millis >= 500) {
    line += fmt::format(", {}/s", count * 1000 / millis);
  }
  // A line that wrapped could not be drawn over.
  std::ignore = write_all(STDERR_FILENO, std::string(kEraseLine) + shorten(line, terminal_columns() - 1));
  is_drawn_ = true;
}

void ProgressBar::clear() {
  if (std::exchange(is_drawn_, false)) std::ignore = write_all(STDERR_FILENO, kEraseLine);
}

}  // namespace donelog::cli
