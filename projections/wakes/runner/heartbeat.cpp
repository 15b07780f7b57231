#include "projections/wakes/runner/heartbeat.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>
#include <vector>

#include "engine/base/text.h"
#include "engine/json/state_file.h"
#include "engine/process/pulse.h"
#include "engine/process/visible_lock.h"
#include "projections/secrets/keys.h"
#include "projections/wakes/runner/enable_file.h"
#include "projections/wakes/runner/runner.h"

namespace donelog {
namespace {

// A runner takes the first slot that is free, so slots are numbered with no gap and need no clearing up. Slot
// N is a visible lock `N.lock` and a Beat `N`.
constexpr std::size_t kMaxLocksBytes = 16 * 1024 * 1024;

std::string folder_of(const std::string& store) {
  return store + "/pickup.runners/";
}

std::optional<std::string> why_off(const std::string& store, const Beat& beat) {
  if (auto why = why_sending_is_off(beat.enable_file)) return why;
  const Keys keys = read_keys(store, beat.needs_key);
  if (!keys.fault) return std::nullopt;
  return (keys.fault->is_an_executors ? "the key is refused: " : "the key is missing: ") + keys.fault->reason;
}

// A runner, present or past.
struct Sighting {
  Beat beat;
  bool is_live = false;  // It exists, or was a `--once` pass that ended lately.
  std::optional<std::int32_t> stuck;
  std::optional<Time> seen;
};

std::vector<Sighting> sightings(const std::string& store, Time now) {
  std::vector<Sighting> found;
  for (unsigned number = 0;; ++number) {
    const std::string slot = folder_of(store) + std::to_string(number);
    const Fd lock(open((slot + ".lock").c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!lock) return found;
    const bool exists = has_visible_lock(lock);
    const std::optional<LastPulse> pulse = last_pulse(lock);
    const std::optional<Beat> beat = json::read_state_file<Beat>(slot);
    if (!beat && !exists) continue;
    Sighting runner{beat.value_or(Beat{.enable_file = store + '/' + kEnableFile})};
    Time seen = pulse ? pulse->time : runner.beat.time;
    if (exists && (!pulse || pulse->is_fresh(now))) seen = now;
    if (exists && pulse && pulse->is_stuck(now)) runner.stuck = pulse->pid;
    // A pass that seems to lie ahead, since the clock was set back, does not count for longer.
    runner.is_live = exists || (runner.beat.once && std::chrono::abs(now - seen) < kOncePassCountsFor);
    if (seen < now + kOncePassCountsFor) runner.seen = std::min(seen, now);
    found.push_back(std::move(runner));
  }
}

// /proc/locks has lines such as "1: FLOCK  ADVISORY  WRITE 1234 fe:00:5678 0 EOF".
bool holds_lock(std::int32_t pid, const std::string& path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) return false;
  try {
    const std::string locks = read_file("/proc/locks", kMaxLocksBytes).value_or("");
    const std::string holder = "WRITE " + std::to_string(pid) + ' ';
    const std::string inode = ':' + std::to_string(file.st_ino) + ' ';
    return std::ranges::any_of(split(locks, '\n'), [&](std::string_view line) {
      return line.find(holder) != std::string_view::npos && line.find(inode) != std::string_view::npos;
    });
  } catch (const Error&) {
    return false;
  }
}

// A stuck runner holds wakes up if it has the lock that the others wait for, or if there are no others.
const Sighting* stuck_runner(const std::vector<Sighting>& live, const std::string& store) {
  for (const Sighting& runner : live) {
    if (runner.stuck && holds_lock(*runner.stuck, pickup_lock_of(store, runner.beat.collector)))
      return &runner;
  }
  if (live.empty() ||
      !std::ranges::all_of(live, [](const Sighting& runner) { return runner.stuck.has_value(); }))
    return nullptr;
  return &*std::ranges::max_element(live, {}, &Sighting::seen);
}

}  // namespace

Heartbeat::Heartbeat(const std::string& store, Beat beat, const Clock& clock)
    : folder_(folder_of(store)), beat_(std::move(beat)), clock_(clock) {
  try {
    make_private_directory(store);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the pass reports it.
  }
  write();
}

Heartbeat::~Heartbeat() {
  if (holds_slot()) write();
}

void Heartbeat::after_pass(bool worked, std::optional<Time> capped_until,
                           const std::optional<std::string>& standby) {
  const bool changed = beat_.capped_until != capped_until || beat_.standby != standby;
  beat_.capped_until = capped_until;
  beat_.standby = standby;
  if (worked || changed || !holds_slot()) write();
}

void Heartbeat::expect(Duration allowance) {
  if (pulse_) pulse_->expect(allowance);
}

bool Heartbeat::holds_slot() const {
  struct stat file{};
  return fstat(lock_.get(), &file) == 0 && file.st_nlink > 0;
}

void Heartbeat::write() noexcept {
  try {
    for (unsigned slot = 0; !holds_slot(); ++slot) {
      mkdir(folder_.c_str(), 0700);
      slot_ = folder_ + std::to_string(slot);
      Fd file(open((slot_ + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
      if (take_visible_lock(file)) {
        pulse_.reset();
        lock_ = std::move(file);
        pulse_ = std::make_unique<Pulse>(lock_.get(), clock_);
      } else if (errno != EAGAIN) {
        return;
      }
    }
    beat_.time = clock_.now();
    replace_file(slot_, json::encode(beat_), Durability::kLazy);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next pass that sends tries again.
  }
}

RunnerHealth runner_health(const std::string& store, Time now) {
  std::vector<Sighting> live = sightings(store, now);
  RunnerHealth health{.has_run = !live.empty()};
  Beat last{.enable_file = store + '/' + kEnableFile};
  if (const auto latest = std::ranges::max_element(live, {}, &Sighting::seen); latest != live.end()) {
    last = latest->beat;
    health.last_seen = latest->seen;
  }
  std::erase_if(live, [](const Sighting& runner) { return !runner.is_live; });
  health.alive = !live.empty();
  if (const Sighting* runner = stuck_runner(live, store)) {
    health.stuck = runner->stuck;
    health.last_seen = runner->seen;
  }

  const auto speak_for = [&](const Beat& beat) {
    health.why_off = why_off(store, beat);
    health.enable_file = beat.enable_file;
    health.needs_key = beat.needs_key;
  };
  if (live.empty()) speak_for(last);
  for (const Sighting& runner : live) {
    const Beat& beat = runner.beat;
    if (beat.capped_until > now) health.capped_until = std::max(health.capped_until, beat.capped_until);
    if (beat.standby) health.standby = beat.standby;
  }
  for (const Sighting& runner : live) {
    speak_for(runner.beat);
    if (!health.why_off) break;
  }
  return health;
}

}  // namespace donelog
