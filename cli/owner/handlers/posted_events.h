#pragma once

#include <vector>

#include "engine/http/message.h"
#include "engine/log/log.h"

namespace donelog {

struct PostedEvents {
  std::vector<Event> events;
  std::vector<Expectation> expectations;
  std::optional<Condition> condition;
  bool is_batch = false;
};

// What a request asks to append, in any mode of the CloudEvents HTTP binding.
// Throws kInvalid if an event is not valid, or is of a kind that only donelog may write, and kForbidden if it
// is past the request's grant.
PostedEvents read_posted_events(const http::Request& request);

}  // namespace donelog
