#include "cli/owner/handlers/departure.h"

#include <sys/eventfd.h>

#include "engine/http/message.h"

namespace donelog {

Departure::Departure() : bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!bell_) throw system_error("cannot make an event descriptor");
}

void Departure::request(Reason reason) {
  for (Reason old = reason_; old < reason && !reason_.compare_exchange_weak(old, reason);) {
  }
  eventfd_write(bell_.get(), 1);
}

void Departure::end_wait() const {
  if (reason_ == Reason::kStopped) throw Error(Code::kStopped, "the owner was stopped");
  // Followers are told to stop when the store is gone, or they would create it anew.
  if (reason_ == Reason::kDisplaced) throw Error(Code::kStopped, "the store was removed or replaced");
  throw http::Refusal(503, "the owner is leaving");
}

}  // namespace donelog
