#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "engine/base/error.h"
#include "engine/process/lock.h"
#include "projections/wakes/due/wakes.h"
#include "projections/wakes/runner/verdict.h"
#include "projections/wakes/senders/sender.h"

namespace donelog {

struct PickupSettings {
  std::string store;  // An absolute path. It holds the lock, and prompts name it.
  std::string enable_file;
  WakePolicy policy;
  std::uint32_t retries = 8;  // Tries after the first, before a wake is parked.
  Duration backoff = 1s;      // After the first failure. It doubles with each one.
  Duration timeout = 60s;     // The longest that a call on the sender takes.
  bool prompts_have_output = false;
};

// The file whose lock a runner holds during a collector's pass.
std::string pickup_lock_of(const std::string& store, std::string_view collector);

// Takes verdicts as they are reached, a group at a time. It must not throw: a wake may be begun and unsent.
using VerdictSink = std::function<void(std::span<const Verdict>)>;

// Is asked whether to repeat a write whose outcome is unknown. It may wait before it answers.
using Persistence = std::function<bool(const Error&)>;

// What a pass did, and what should bring on the next.
struct Pass {
  std::uint32_t sent = 0;    // Wakes.
  std::uint32_t unsent = 0;  // Wakes that failed, or whose fate is unknown.
  bool interrupted = false;  // It was asked to stop before its end.
  std::optional<VerdictKind>
      blocked;               // Something is due, but the enable file, the key or a busy collector holds it.
  Position head{};           // A task event after this may make more due.
  std::optional<Time> next;  // So may this time.
  std::optional<Time> capped_until;    // Set if the hourly cap holds something back.
  std::optional<std::string> standby;  // Why this store does not send, if it is in a fleet.
};

// Follows a runner's progress. No call may throw.
class Monitor {
 public:
  virtual ~Monitor() = default;

  // The runner has moved on. Its next step may take `allowance`, and the time of a call on the owner.
  virtual void expect(Duration allowance) = 0;
  virtual void passed(const Pass& pass) = 0;
};

// Turns one collector's debts into wakes. It keeps nothing between passes but what it has said, so any number
// may run, and any may be killed. One thread drives it. `wakes`, `sender` and `monitor` must outlive it.
class Runner {
 public:
  Runner(Wakes& wakes, Sender& sender, PickupSettings settings, VerdictSink sink, Monitor* monitor = nullptr);

  // Waits for the collector's lock, settles each orphaned intent as sent or uncertain, and then begins,
  // sends and reports each wake that is due. `stop` ends it between wakes, never within one. A task that is
  // passed over as it was in the pass before gets no second verdict. Throws what `Wakes` throws, unless
  // `persist` has it try again.
  Pass pass(const std::stop_token& stop = {}, const Persistence& persist = {});

  // The verdict that a wake would get now in place of being sent, if any.
  std::optional<VerdictKind> blocker() const;
  // Tells the monitor.
  void expect(Duration allowance = {}) const;

 private:
  std::optional<FileLock> take_lock(const std::stop_token& stop) const;
  std::optional<Verdict> blocker(Keys& keys, bool escalation = false) const;
  Sent settle(const Wake& wake, Sent sent, const Keys& keys);
  // Returns whether there was one.
  bool settle_orphans(const DueWakes& plan, const Persistence& persist);
  void record_holds(std::vector<HeldTasks> held);
  // Returns whether the wake went out.
  bool deliver(const Wake& due, const Keys& keys, const Persistence& persist, Pass& pass);
  void record(const Wake& wake, const Sent& sent, const Persistence& persist);
  void tell_passed_over(std::vector<Verdict> verdicts);

  Wakes& wakes_;
  Sender& sender_;
  PickupSettings settings_;
  VerdictSink sink_;
  Monitor* monitor_;
  std::set<std::pair<std::string, VerdictKind>> passed_over_;
};

// The verdicts of a dry run: what a pass over `plan` would build if sending were on.
std::vector<Verdict> preview(const DueWakes& plan, const WakePolicy& policy);

}  // namespace donelog
