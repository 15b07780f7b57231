#pragma once

#include "cli/client/args/invocation.h"
#include "cli/protocol/task_routes.h"

namespace donelog::cli {

inline constexpr Flag kPatienceFlag{
    .name = "patience",
    .value = "DURATION",
    .help = "How long to wait for the owner, before saving the ending in unrecorded/",
    .fallback = "10s",
    .setting = true};

// Records an ending, a `Finish` or an `Exited`, on a connection that is not yet made. If the log is out of
// reach it saves the request for the owner to find, and throws kUnavailable with what it could and could not
// do. A finish in a sandbox goes through the `run` around it. The command declares kPatienceFlag.
template <class Request>
Finished ask_or_save(Invocation& call, const Route<kPost, Request, Finished>& route, Request request);

}  // namespace donelog::cli
