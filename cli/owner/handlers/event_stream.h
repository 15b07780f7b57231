#pragma once

#include "cli/owner/handlers/departure.h"
#include "engine/http/call.h"
#include "engine/log/local_log.h"

namespace donelog {

// Answers `call` with the records that match, now and as they come, as server-sent events whose ids are
// bookmarks. It returns once no more can match, and throws if the client or the owner leaves first.
// A comment goes out after each `keep_alive` of silence.
void stream_events(LocalLog& log, const Query& query, Duration keep_alive, const Departure& departure,
                   http::Call& call);

}  // namespace donelog
