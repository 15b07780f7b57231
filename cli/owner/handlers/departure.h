#pragma once

#include <atomic>

#include "engine/base/file.h"

namespace donelog {

// Whether the owner is to leave, and why. Any thread may call it.
class Departure {
 public:
  enum class Reason { kNone, kIdle, kSignalled, kOutdated, kReplaced, kStopped, kDisplaced };

  Departure();

  // Of several reasons, the one that is listed last stands.
  void request(Reason reason);
  Reason reason() const { return reason_; }
  // Readable once there is a reason.
  int fd() const { return bell_.get(); }

  // For a wait that the departure has cut short. Throws kStopped if the follower is to end too, and otherwise
  // a refusal that sends it to the next owner.
  [[noreturn]] void end_wait() const;

 private:
  std::atomic<Reason> reason_ = Reason::kNone;
  Fd bell_;
};

}  // namespace donelog
