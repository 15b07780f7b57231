#pragma once

// How anyone can tell whether wakes are going out. Each runner holds a lock in the store's `pickup.runners`
// folder, which the kernel releases, so a dead one is known at once. Its pulse on that file tells a stuck
// one.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <boost/describe/class.hpp>

#include "engine/base/file.h"
#include "engine/base/time.h"
#include "projections/tasks/model/vocabulary.h"

namespace donelog {

class Pulse;

// How long a `--once` pass counts as a live runner: three turns of a 30-second timer.
inline constexpr Duration kOncePassCountsFor = 90s;

// What a runner says of itself.
struct Beat {
  std::string enable_file;  // An absolute path.
  bool needs_key = false;   // Even if the store has no [key] section.
  bool once = false;
  std::optional<Time> capped_until;
  Time time;
  std::optional<std::string> standby;        // As in `Pass`.
  std::string collector{kDefaultCollector};  // A runner has a heartbeat for each.
};
BOOST_DESCRIBE_STRUCT(Beat, (), (enable_file, needs_key, once, capped_until, time, standby, collector))

// Shows a runner as alive for as long as it exists. A write that fails is passed over, since it must not stop
// a wake. One thread drives it. `clock` must outlive it.
class Heartbeat {
 public:
  Heartbeat(const std::string& store, Beat beat, const Clock& clock);
  Heartbeat(const Heartbeat&) = delete;
  ~Heartbeat();

  // Writes only if the pass `worked`, the cap or `standby` has changed, or the folder was removed.
  void after_pass(bool worked, std::optional<Time> capped_until,
                  const std::optional<std::string>& standby = {});
  // As in `Monitor`.
  void expect(Duration allowance);

 private:
  void write() noexcept;
  bool holds_slot() const;

  std::string folder_;
  Beat beat_;
  const Clock& clock_;
  std::string slot_;
  Fd lock_;
  std::unique_ptr<Pulse> pulse_;
};

struct RunnerHealth {
  bool alive = false;  // A runner's process exists, or a `--once` pass ended lately.
  // The pid of a runner that is frozen or hung, if no other can send in its place.
  std::optional<std::int32_t> stuck;
  // When a runner last worked, or that one did. None if there never was one, or if that time is yet to come
  // because the clock was ahead.
  std::optional<Time> last_seen;
  bool has_run = false;
  // Why no wake can go out: the enable file or the key, as they are now. It is set only if it holds for every
  // live runner. With none alive, it speaks for the last one, or for the defaults. It is a clause with no
  // stop.
  std::optional<std::string> why_off;
  std::optional<Time> capped_until;  // In the future, if the hourly cap holds endings back.
  std::string enable_file;           // This and the next are those of the runner that `why_off` speaks for.
  bool needs_key = false;
  // Why a live runner leaves the wakes of its fleet to another machine. It is a clause with no stop.
  std::optional<std::string> standby;
};

// Reads a few small files. It needs no owner, writes nothing, waits for nothing and throws nothing.
RunnerHealth runner_health(const std::string& store, Time now);

}  // namespace donelog
