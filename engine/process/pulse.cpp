#include "engine/process/pulse.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "engine/base/pause.h"
#include "engine/base/text.h"

namespace donelog {
namespace {

using std::chrono::steady_clock;

constexpr Duration kPeriod = 1s;
// A little more than a client waits for a silent owner.
constexpr Duration kOwnerCall = 35s;
// Keeps sums of times far from overflow.
constexpr Duration kLongestAllowance = 24h * 365;

}  // namespace

Pulse::Pulse(int file, const Clock& clock) : file_(file), clock_(clock) {
  const std::string pid = std::to_string(getpid()) + '\n';
  if (ftruncate(file_, 0) == 0) std::ignore = pwrite(file_, pid.data(), pid.size(), 0);
  touch();
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (pause_for(kPeriod, stop)) {
      if (steady_clock::now() <= stuck_at_.load()) touch();
    }
  });
}

Pulse::~Pulse() {
  thread_ = {};
  std::ignore = ftruncate(file_, 0);
}

void Pulse::expect(Duration allowance) {
  stuck_at_ = steady_clock::now() + std::min(allowance, kLongestAllowance) + kOwnerCall;
}

void Pulse::touch() const {
  const Duration since_epoch = clock_.now().time_since_epoch();
  const timespec now{.tv_sec = since_epoch / 1s, .tv_nsec = since_epoch % 1s / 1ns};
  futimens(file_, std::array{now, now}.data());
}

std::optional<LastPulse> last_pulse(const Fd& file) {
  std::array<char, 16> text{};
  struct stat status{};
  if (pread(file.get(), text.data(), text.size() - 1, 0) <= 0 || fstat(file.get(), &status) != 0)
    return std::nullopt;
  const auto pid = parse_number(trim(text.data()));
  if (!pid) return std::nullopt;
  return LastPulse{static_cast<std::int32_t>(*pid),
                   Time(status.st_mtim.tv_sec * 1s + Duration(status.st_mtim.tv_nsec / 1000))};
}

}  // namespace donelog
